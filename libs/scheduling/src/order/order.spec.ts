import { node, pod } from '@tender/harness';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TestScheduler } from '../scheduler.fixture.js';

const step = fc.oneof(
  fc.record({
    create: fc.constantFrom(1, 1, 3, 60),
    priority: fc.nat(3),
    cpu: fc.constantFrom(1, 1, 90, 150, 999),
  }),
  fc.record({ addNode: fc.constantFrom(100, 200) }),
  fc.record({ bind: fc.integer({ min: 1, max: 20 }) }),
  fc.record({ end: fc.nat() }),
  fc.record({ handOverAgain: fc.constant(true) }),
);

test('while deciding takes no time, no pod is claimed if one ahead of it fits', async () => {
  let overtaken = 0;
  const property = fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
    const sched = new TestScheduler();
    // The oracle's own accounts. Maps keep the order of creation.
    const [free, waiting, placed] = [new Map(), new Map(), new Map()];
    const claimed = [];
    let count = 0;
    for (const one of steps) {
      for (let left = one.create ?? 0; left > 0; left--) {
        const name = `p${count++}`;
        const { cpu, priority } = one;
        sched.put(pod(name, { requests: { cpu: String(cpu) }, priority, preemptionPolicy: 'Never' }));
        waiting.set(name, { cpu, priority, age: count });
        sched.due(name);
      }
      if (one.addNode) {
        sched.put(node(`n${free.size}`, { allocatable: { cpu: String(one.addNode), pods: '999' } }));
        free.set(`n${free.size}`, one.addNode);
      }
      if (one.bind) sched.bind(...claimed.splice(0, one.bind));
      const bound = [...placed].filter(([name]) => !claimed.includes(name));
      if ('end' in one && bound.length > 0) {
        const [name, { on, cpu }] = bound[one.end % bound.length];
        sched.delete(name);
        placed.delete(name);
        free.set(on, free.get(on) + cpu);
      }
      if (one.handOverAgain) sched.due(...waiting.keys());

      for (const name of sched.pass(40)) {
        const { cpu, priority, age } = waiting.get(name);
        const ahead = [...waiting.values()].filter(
          (other) => (other.priority - priority || age - other.age) > 0,
        );
        const most = Math.max(...free.values());
        expect(ahead.filter((other) => other.cpu <= most)).toEqual([]);
        overtaken += ahead.length;
        const on = sched.claimOf(name);
        free.set(on, free.get(on) - cpu);
        waiting.delete(name);
        placed.set(name, { on, cpu });
        claimed.push(name);
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENDER_PROPERTY_RUNS ?? 300) });
  expect(overtaken).toBeGreaterThan(1000);
});
