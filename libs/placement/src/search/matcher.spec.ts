import {
  pod,
  randomBoundPod,
  randomNode,
  randomOtherObject,
  randomPodOptions,
  storageClass,
} from '@tender/harness';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PreparedFilters } from '../filters/prepared-filters.js';
import { bestFirst, Scoring } from '../scores/scoring.js';
import { World } from '../world.fixture.js';

/** Builds the cluster anew, then judges and scores every node with nothing cached or grouped. */
function plainRanking(manifests, policy, manifest) {
  const world = new World(manifests, policy);
  const { cluster, matcher } = world;
  const info = world.read(manifest);
  const filters = new PreparedFilters(info, cluster, matcher.policy);
  const scoring = new Scoring(info, cluster, matcher.policy);
  const fitting = [...cluster.nodes.values()].filter((node) => !filters.refuse(node));
  const ranking = scoring
    .totals(fitting.map((node) => ({ ...scoring.ownScore(node), count: 1 })))
    .sort(bestFirst);
  return { ranking, summary: matcher.summarize(info) };
}

const step = fc.oneof(
  {
    weight: 12,
    arbitrary: fc.record({ schedule: fc.nat(2), nominate: fc.constantFrom(false, false, false, true) }),
  },
  { weight: 2, arbitrary: fc.record({ removePod: fc.nat() }) },
  { weight: 1, arbitrary: fc.record({ remove: fc.nat() }) },
  {
    weight: 3,
    arbitrary: fc.record({ add: fc.oneof(randomNode, randomBoundPod, randomBoundPod, randomOtherObject) }),
  },
);

const scenario = fc.record({
  profile: fc.constantFrom('spread', 'spread', 'pack'),
  nodes: fc.array(randomNode, { minLength: 8, maxLength: 8 }),
  others: fc.array(randomOtherObject, { minLength: 8, maxLength: 8 }),
  // Few kinds of pod, so that each class's cache lives through many changes.
  kinds: fc.array(randomPodOptions, { minLength: 3, maxLength: 3 }),
  steps: fc.array(step, { maxLength: 40, size: 'max' }),
});

test('the cached matcher always agrees with a plain one', async () => {
  const seen = { placed: 0, refused: 0 };
  const property = fc.property(scenario, ({ profile, nodes, others, kinds, steps }) => {
    const world = new World([], { profile });
    const objects = new Map();
    const add = (manifest) => {
      objects.set(`${manifest.kind} ${manifest.metadata.name}`, manifest);
      world.add(manifest);
    };
    const remove = (candidates, index) => {
      const manifest = candidates[index % candidates.length];
      if (!manifest) return;
      const keptThere = [...objects.values()].filter(
        (one) => manifest.kind === 'Node' && one.status?.nominatedNodeName === manifest.metadata.name,
      );
      for (const { kind, metadata } of [manifest, ...keptThere]) objects.delete(`${kind} ${metadata.name}`);
      world.remove(manifest);
    };
    const schedule = (name, options, nominate) => {
      const manifest = pod(name, { ...options, labels: { ...options.labels, unique: name } });
      const { ranking, summary } = plainRanking([...objects.values()], { profile }, manifest);
      const chosen = world.matcher.choose(world.read(manifest))?.node.info.name;
      seen[chosen ? 'placed' : 'refused']++;
      if (!chosen)
        return expect([ranking, world.matcher.summarize(world.read(manifest))]).toEqual([[], summary]);
      const best = ranking.filter(
        ({ score, crowding }) => score === ranking[0].score && crowding === ranking[0].crowding,
      );
      expect(best.map(({ node }) => node.info.name)).toContain(chosen);
      add(
        nominate
          ? { ...manifest, status: { nominatedNodeName: chosen } }
          : { ...manifest, spec: { ...manifest.spec, nodeName: chosen } },
      );
    };
    [storageClass(), ...nodes, ...others].forEach(add);
    steps.forEach((one, index) => {
      if ('add' in one) add(one.add);
      else if ('remove' in one) remove([...objects.values()], one.remove);
      else if ('removePod' in one)
        remove(
          [...objects.values()].filter(({ kind }) => kind === 'Pod'),
          one.removePod,
        );
      else schedule(`p${index}`, kinds[one.schedule], one.nominate);
    });
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENDER_PROPERTY_RUNS ?? 400) });
  expect(Math.min(seen.placed, seen.refused)).toBeGreaterThan(1000);
});

test('pods that differ only in labels that nothing selects on are one class', () => {
  const world = new World();
  const classes = () =>
    ['0', '1'].map((index) => world.matcher.classOf(world.read(pod(`p${index}`, { labels: { index } }))));
  expect(new Set(classes()).size).toBe(1);
  world.add({
    kind: 'Service',
    metadata: { name: 'first', namespace: 'default' },
    spec: { selector: { index: '0' } },
  });
  expect(new Set(classes()).size).toBe(2);
});
