import { node, pod } from '@tender/harness';
import * as fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { PreparedFilters } from '../filters/prepared-filters.js';
import { bestFirst, Scoring } from '../scores/scoring.js';
import { World } from '../world.fixture.js';

const HOST = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';

afterEach(() => vi.restoreAllMocks());

/** A higher `turn` moves it to another zone, and gives it another size, taint and image. */
function nodeAt(index, turn = 0) {
  const mix = index + turn;
  const manifest = node(`n${index}`, {
    allocatable: { cpu: mix % 3 ? '4' : '8', memory: '16Gi' },
    labels: { ...(mix % 37 && { [ZONE]: `z${mix % 4}` }), disk: mix % 10 ? 'slow' : 'fast' },
    taints: mix % 9 ? [] : [{ key: 'leaving', value: `${mix}`, effect: 'PreferNoSchedule' }],
  });
  manifest.status.images = [{ names: [`app${mix % 5}:1`], sizeBytes: 900 * 2 ** 20 }];
  return manifest;
}

const among = (app, topologyKey) => ({ topologyKey, labelSelector: { matchLabels: { app } } });
const softly = (term) => ({ preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, ...term }] });
const firmly = (terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const spread = (app, key, whenUnsatisfiable) => ({
  topologySpreadConstraints: [{ ...among(app, key), maxSkew: 1, whenUnsatisfiable }],
});
const named = (...values) => [{ matchFields: [{ key: 'metadata.name', operator: 'In', values }] }];
const RULES = {
  none: () => ({}),
  ratherApart: (app) => ({ affinity: { podAntiAffinity: softly({ podAffinityTerm: among(app, HOST) }) } }),
  ratherTogether: (app) => ({ affinity: { podAffinity: softly({ podAffinityTerm: among(app, HOST) }) } }),
  ratherFast: () => ({
    affinity: {
      nodeAffinity: softly({
        preference: { matchExpressions: [{ key: 'disk', operator: 'In', values: ['fast'] }] },
      }),
    },
  }),
  ratherSpread: (app) => spread(app, ZONE, 'ScheduleAnyway'),
  spread: (app) => spread(app, ZONE, 'DoNotSchedule'),
  apart: (app) => ({ affinity: { podAntiAffinity: firmly([among(app, ZONE)]) } }),
  together: (app) => ({ affinity: { podAffinity: firmly([among(app, HOST)]) } }),
  fast: () => ({ nodeSelector: { disk: 'fast' } }),
  onHost: (_app, set) => ({ nodeSelector: { [HOST]: `n${set}` } }),
  byName: (_app, set) => ({ affinity: { nodeAffinity: firmly({ nodeSelectorTerms: named(`n${set}`) }) } }),
};

const serviceOf = (app) => ({
  kind: 'Service',
  metadata: { name: app, namespace: 'default' },
  spec: { selector: { app } },
});

function podOf(name, set, rule, milliCpu = 100 + set) {
  const app = `app${set}`;
  const manifest = pod(name, { labels: { app }, requests: { cpu: `${milliCpu}m`, memory: '200Mi' } });
  Object.assign(manifest.spec, RULES[rule](app, set));
  manifest.spec.containers[0].image = `app${set % 5}:1`;
  return manifest;
}

const aSet = fc.record({
  rule: fc.constantFrom(...Object.keys(RULES)),
  milliCpu: fc.integer({ min: 50, max: 3000 }),
  size: fc.integer({ min: 1, max: 6 }),
});

test('in a large cluster a pod is placed if it fits anywhere, by every rule, and about as well as it could be', async () => {
  const losses = [];
  const property = fc.property(fc.array(aSet, { minLength: 60, maxLength: 60 }), (sets) => {
    const objects = new Map();
    const world = new World();
    const add = (manifest) => {
      objects.set(`${manifest.kind} ${manifest.metadata.name}`, manifest);
      world.add(manifest);
    };
    for (let index = 0; index < 130; index++) add(nodeAt(index));
    sets.forEach(({ rule, milliCpu, size }, set) => {
      add(serviceOf(`app${set}`));
      for (let member = 0; member < size; member++) {
        const turn = 7 * set + member;
        if (turn % 3 === 0) add(nodeAt(turn % 140, turn));
        if (turn % 29 === 0 && objects.delete(`Node n${turn % 130}`)) world.remove(nodeAt(turn % 130));
        const manifest = podOf(`p${turn}`, set, rule, milliCpu);
        const chosen = world.matcher.choose(world.read(manifest))?.node.info.name;
        if (turn % 2 === 0) losses.push(lossOf(chosen, manifest, [...objects.values()]));
        if (chosen) add({ ...manifest, spec: { ...manifest.spec, nodeName: chosen } });
      }
    });
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENDER_PROPERTY_RUNS ?? 5) });
  // Preferences are worth 200 points or more.
  expect(Math.max(...losses)).toBeLessThanOrEqual(20);
  expect(losses.filter((loss) => loss === 0).length / losses.length).toBeGreaterThan(0.9);
});

/** How many points the node is behind the best, in a cluster that is built anew and judged node by node. */
function lossOf(chosen, manifest, objects) {
  const world = new World(objects);
  const { cluster, matcher } = world;
  const [filters, scoring] = [PreparedFilters, Scoring].map(
    (Kind) => new Kind(world.read(manifest), cluster, matcher.policy),
  );
  const fitting = [...cluster.nodes.values()].filter((one) => !filters.refuse(one));
  const ranking = scoring
    .totals(fitting.map((one) => ({ ...scoring.ownScore(one), count: 1 })))
    .sort(bestFirst);
  if (chosen === undefined) expect(ranking).toEqual([]);
  else expect(fitting.map(({ info }) => info.name)).toContain(chosen);
  return chosen ? ranking[0].score - ranking.find((one) => one.node.info.name === chosen).score : 0;
}

/** Gives how many nodes were judged for each pod that `place` placed. */
function judgedAPod(world, manifests, between = () => undefined) {
  const spies = ['refuse', 'refuseLocally'].map((method) => vi.spyOn(PreparedFilters.prototype, method));
  manifests.forEach((manifest, index) => {
    between(index);
    world.cluster.assume(world.matcher.choose(world.read(manifest)));
  });
  const judged = spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0);
  vi.restoreAllMocks();
  return judged / manifests.length;
}

const largeWorld = () => new World(Array.from({ length: 2000 }, (_, index) => nodeAt(index)));

test.each(Object.keys(RULES))('a new class with the rule %s costs no pass over the nodes', (rule) => {
  const world = largeWorld();
  const sets = (from, count) =>
    Array.from({ length: 2 * count }, (_, index) => podOf(`p${from}-${index}`, from + (index >> 1), rule));
  for (let set = 0; set < 70; set++) world.add(serviceOf(`app${set}`));
  judgedAPod(world, sets(0, 40));
  expect(judgedAPod(world, sets(40, 30), (index) => world.add(nodeAt(1000 + index, 1)))).toBeLessThan(60);
});

test('a large class keeps its ranking while nodes, Services and other terms come and change', () => {
  const world = largeWorld();
  world.add(serviceOf('app0'));
  const pods = (from, length) => Array.from({ length }, (_, index) => podOf(`p${from + index}`, 0, 'none'));
  judgedAPod(world, pods(0, 500));
  const churn = (index) => {
    world.add(nodeAt(1990 + index, 20));
    world.add(serviceOf(`other${index}`));
    const other = podOf(`other${index}`, index + 1, 'ratherApart');
    world.add({ ...other, spec: { ...other.spec, nodeName: `n${index}` } });
  };
  expect(judgedAPod(world, pods(500, 50), churn)).toBeLessThan(10);
});
