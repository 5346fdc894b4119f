import { node, pod } from '@tender/harness';
import { afterEach, expect, test, vi } from 'vitest';
import { PreparedFilters } from '../filters/prepared-filters.js';
import { World } from '../world.fixture.js';
import { Forest } from './forest.js';
import { Leaf } from './node-tree.js';

afterEach(() => vi.restoreAllMocks());

const ratherApart = {
  podAntiAffinity: {
    preferredDuringSchedulingIgnoredDuringExecution: [
      {
        weight: 50,
        podAffinityTerm: {
          topologyKey: 'kubernetes.io/hostname',
          labelSelector: { matchLabels: { app: 'web' } },
        },
      },
    ],
  },
};
const web = (name, options) => pod(name, { labels: { app: 'web' }, affinity: ratherApart, ...options });
const nodes = (length) => Array.from({ length }, (_, index) => node(`n${index}`));

test('a class that was idle for long is not sent to a node that was deleted meanwhile', () => {
  const world = new World(nodes(2));
  const choose = () => world.matcher.choose(world.read(web('web')))?.node.info.name;
  expect(choose()).toBe('n0');
  world.remove(node('n0'));
  const { touched, nodes: byName } = world.cluster;
  const position = touched.end;
  for (let turn = 0; turn < 40_000; turn++) touched.add(byName.get('n1'));
  expect(touched.since(position)).toBeUndefined();
  expect(choose()).toBe('n1');
});

test('a class outlasts the terms of other namespaces that use its labels', () => {
  const world = new World([...nodes(2), web('first', { nodeName: 'n0' })]);
  const filtersOfWeb = () => world.matcher.filtersFor(world.read(web('second')));
  const before = filtersOfWeb();
  world.add(web('stranger', { namespace: 'other', nodeName: 'n1' }));
  expect(filtersOfWeb() === before).toBe(true);
});

test('more kinds of pods than there is room for neither grow the forests nor have them built again and again', () => {
  const [size, kinds] = [200, 30];
  const world = new World(nodes(size));
  let turn = 0;
  const chooseFor = (kind) => {
    const tolerations = [{ key: `team${kind}`, operator: 'Exists' }];
    world.matcher.choose(world.read(web('web', { tolerations, requests: { cpu: `${++turn}m` } })));
  };
  const [measure, trees] = [vi.spyOn(Leaf.prototype, 'measure'), vi.spyOn(Forest.prototype, 'trees')];
  for (let index = 0; index < 10 * kinds; index++) chooseFor(index % kinds);
  expect(new Set(trees.mock.contexts).size).toBeLessThanOrEqual(8);
  expect(measure.mock.calls.length).toBeLessThanOrEqual(8 * size);

  // A kind that is in use still displaces those that no longer are.
  for (let index = 0; index < 10; index++) chooseFor(kinds);
  const judged = vi.spyOn(PreparedFilters.prototype, 'refuseLocally');
  chooseFor(kinds);
  expect(judged.mock.calls.length).toBe(0);
});
