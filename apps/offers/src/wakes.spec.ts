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
import { Desk } from './desk.fixture.js';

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
  kinds: fc.array(randomPodOptions, { minLength: 3, maxLength: 3 }),
  steps: fc.array(step, { maxLength: 40, size: 'max' }),
});

/** Plays a queue without timers and a perfect binder, until nobody is woken any more. */
function settle(desk, asked) {
  for (let round = 0; round === 0 || asked.length > 0; round++) {
    expect(round, 'the wakes never end').toBeLessThan(100);
    desk.now += 1000;
    const again = asked.filter(
      (uid) => desk.decide(uid).verdict.kind === 'unknown' && desk.ledger.pending.has(uid),
    );
    for (const { pod: claimed } of desk.ledger.claims.open) {
      const { node } = desk.ledger.cluster.placementOf(claimed.uid);
      for (const resource of claimed.requirements.requests.keys())
        expect(node.free.get(resource) ?? 0n).toBeGreaterThanOrEqual(0n);
    }
    desk.bind(...Array.from(desk.ledger.claims.open, ({ pod }) => pod.uid));
    desk.delete(...new Set(desk.evicted.splice(0)));
    asked = [...again, ...desk.woken()];
  }
}

test('without any timer, no pod is left waiting that could be placed or could preempt', async () => {
  let waits = 0;
  const property = fc.property(scenario, ({ start, kinds, steps }) => {
    const desk = new Desk([storageClass(), ...start]);
    const pick = (names, index) => [...names][index % names.size];
    steps.forEach((one, index) => {
      const name = `p${index}`;
      const pods = new Set(desk.objects.keys().filter((key) => desk.objects.get(key).kind === 'Pod'));
      if ('create' in one)
        desk.put(pod(name, { ...kinds[one.create], annotations: one.gang && inGang(one.gang, 2) }));
      else if ('put' in one) desk.put(one.put);
      else if ('delete' in one && desk.objects.size > 0)
        desk.delete(pick(new Set(desk.objects.keys()), one.delete));
      else if ('relabel' in one && pods.size > 0)
        desk.edit(pick(pods, one.relabel), { metadata: { labels: one.labels } });
      settle(desk, [...('create' in one ? [name] : []), ...desk.woken()]);
      for (const pending of desk.ledger.pending.values()) {
        expect(desk.ledger.chooser.choose(pending, desk.now).kind, pending.pod.name).toBe('wait');
        waits++;
      }
    });
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENDER_PROPERTY_RUNS ?? 400) });
  expect(waits).toBeGreaterThan(1000);
});
