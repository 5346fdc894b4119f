import {
  inGang,
  pod,
  randomBoundPod,
  randomNode,
  randomOtherObject,
  randomPodOptions,
  storageClass,
} from '@tender/harness';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TestScheduler } from '../scheduler.fixture.js';

const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ create: fc.nat(2), gang: fc.constantFrom(undefined, undefined, 'g', 'h') }),
  },
  { weight: 3, arbitrary: fc.record({ delete: fc.nat() }) },
  {
    weight: 1,
    arbitrary: fc.record({ relabel: fc.nat(), labels: fc.constantFrom({ app: 'a' }, { app: 'b' }, {}) }),
  },
  { weight: 3, arbitrary: fc.record({ put: fc.oneof(randomNode, randomBoundPod, randomOtherObject) }) },
);

const scenario = fc.record({
  start: fc.tuple(randomNode, randomNode, randomOtherObject, randomOtherObject, randomOtherObject),
  // A slow clock has tries paused, with a change in the middle.
  msAReading: fc.constantFrom(0, 30),
  kinds: fc.array(randomPodOptions, { minLength: 3, maxLength: 3 }),
  steps: fc.array(step, { maxLength: 40, size: 'max' }),
});

/** Plays a queue that hands over only new and voided pods, and a perfect binder, until nothing more happens. */
function settle(sched) {
  for (let round = 0, idle = 0; idle < 3; round++) {
    expect(round, 'the retries never end').toBeLessThan(100);
    sched.due(...sched.ledger.pending.keys().filter((uid) => sched.verdicts.get(uid)?.kind === 'voided'));
    const claimed = sched.pass(1000);
    for (const uid of claimed) {
      const { pod, node } = sched.ledger.cluster.placementOf(uid);
      for (const resource of pod.requirements.requests.keys())
        expect(node.free.get(resource) ?? 0n).toBeGreaterThanOrEqual(0n);
    }
    const open = [...sched.ledger.claims.open.keys()];
    const victims = new Set(sched.evicted.splice(0).filter((name) => sched.objects.has(name)));
    idle = open.length + victims.size > 0 ? 0 : idle + 1;
    sched.bind(...open);
    sched.delete(...victims);
  }
}

test('without any periodic retry, no pod is left waiting that could be placed or could preempt', async () => {
  let waits = 0;
  const property = fc.property(scenario, ({ start, msAReading, kinds, steps }) => {
    const sched = new TestScheduler([storageClass(), ...start]);
    const pick = (names, index) => [...names][index % names.size];
    steps.forEach((one, index) => {
      const name = `p${index}`;
      const pods = new Set(sched.objects.keys().filter((key) => sched.objects.get(key).kind === 'Pod'));
      if ('create' in one)
        sched.put(pod(name, { ...kinds[one.create], annotations: one.gang && inGang(one.gang, 2) }));
      else if ('put' in one) sched.put(one.put);
      else if ('delete' in one && sched.objects.size > 0)
        sched.delete(pick(new Set(sched.objects.keys()), one.delete));
      else if ('relabel' in one && pods.size > 0)
        sched.edit(pick(pods, one.relabel), { metadata: { labels: one.labels } });
      if ('create' in one) sched.due(name);
      if (msAReading > 0 && index < steps.length - 1 && index % 3 !== 0) {
        sched.msAReading = msAReading;
        sched.slice();
        sched.msAReading = 0;
        return;
      }
      settle(sched);
      const { ledger, planner } = sched.scheduler;
      for (const pending of ledger.pending.values()) {
        const unit = ledger.gangs.unitOf(pending);
        // The search for victims is greedy for unlike members, so any change may happen to lead it to a plan.
        const isMixed = new Set(unit.pendingPods?.map(({ requirements }) => requirements)).size > 1;
        expect(isMixed ? ['wait', 'preempt'] : ['wait'], pending.uid).toContain(
          sched.complete(planner.plan(unit)).kind,
        );
        expect(sched.verdicts.get(pending.uid)?.kind).toBe('waits');
        waits++;
      }
    });
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENDER_PROPERTY_RUNS ?? 400) });
  expect(waits).toBeGreaterThan(1000);
});
