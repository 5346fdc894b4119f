import { node, pod } from '@tender/harness';
import * as fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { compareCosts } from '../state/collections.js';
import { World } from '../world.fixture.js';
import { DisruptionAllowance } from './budgets.js';
import { Preemptor } from './preemptor.js';
import { Victims } from './victims.js';

afterEach(() => vi.restoreAllMocks());

function rulesFor({ cluster }, rules = {}, strict = false) {
  return {
    allowance: new DisruptionAllowance(cluster.objects.budgets, strict),
    mayDisplace: () => true,
    gangOf: () => undefined,
    isLeaving: () => false,
    refusalsOf: () => 0,
    exposureOf: () => Infinity,
    weightOf: () => 1,
    tollOf: () => 0,
    allows: undefined,
    ...rules,
  };
}

function chosenFor(taker, { matcher }, rules) {
  const steps = new Preemptor(matcher).search(taker, rules, []);
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value?.placements[0].node;
  }
}

const rarely = (usual, ...others) => fc.constantFrom(usual, usual, usual, ...others);
const aHolder = fc.record({
  cpu: fc.constantFrom('500m', '1', '2'),
  priority: fc.integer({ min: -2, max: 2 }),
  gang: rarely(undefined, 0, 1, 2),
  isGuarded: rarely(false, true),
  mayDisplace: rarely(true, true, false),
  isLeaving: rarely(false, false, false, false, true),
  refusalsOf: rarely(0, 1),
  exposureOf: rarely(Infinity, 1, 2),
  weightOf: rarely(1, 0, 0.25),
  tollOf: rarely(0, 3, 20),
});
const aScenario = fc.record({
  holders: fc.array(aHolder, { minLength: 24, maxLength: 24 }),
  surpluses: fc.tuple(fc.nat(2), fc.nat(2), fc.nat(2)),
  allowed: fc.nat(2),
  strict: fc.boolean(),
  cpu: fc.constantFrom('2', '3', '4'),
});

test('the bound never exceeds the cost of a clearance, so the cheapest node is chosen', async () => {
  const property = fc.property(aScenario, ({ holders, surpluses, allowed, strict, cpu }) => {
    const world = new World([
      ...Array.from({ length: 6 }, (_, index) => node(`n${index}`, { allocatable: { cpu: '4' } })),
      ...holders.map(({ cpu, priority, isGuarded }, index) =>
        pod(`${index}`, {
          nodeName: `n${index % 6}`,
          requests: { cpu },
          priority,
          labels: { guarded: `${isGuarded}` },
        }),
      ),
      {
        kind: 'PodDisruptionBudget',
        metadata: { name: 'budget', namespace: 'default' },
        spec: { selector: { matchLabels: { guarded: 'true' } } },
        status: { disruptionsAllowed: allowed, observedGeneration: 1 },
      },
    ]);
    const { cluster, matcher } = world;
    const staying = [...cluster.placements.map((one) => one.pod)].filter(
      ({ name }) => !holders[name].isLeaving,
    );
    const gangs = surpluses.map((surplus, gang) => {
      const members = staying.filter(({ name }) => holders[name].gang === gang);
      return { members, surplus, priority: Math.min(...members.map((one) => one.requirements.priority)) };
    });
    const facts = ['mayDisplace', 'isLeaving', 'refusalsOf', 'exposureOf', 'weightOf', 'tollOf'];
    const drawn = Object.fromEntries(facts.map((fact) => [fact, ({ name }) => holders[name][fact]]));
    const gangOf = (one) => gangs.find(({ members }) => members.includes(one));
    const rules = rulesFor(world, { ...drawn, gangOf }, strict);
    const taker = world.read(pod('taker', { requests: { cpu }, priority: 10 }));

    const victims = new Victims(rules);
    const all = [...cluster.nodes.values()].flatMap(
      (one) => victims.clear(taker, matcher.filtersFor(taker), one) ?? [],
    );
    for (const { node, cost } of all)
      expect(compareCosts(victims.leastCostOn(node), cost(1))).toBeLessThan(1);
    const [best] = all.sort((a, b) => compareCosts(a.cost(1), b.cost(1)));
    const isAllowed = best && victims.withWholeGangs(best.pods, cluster);
    expect(chosenFor(taker, world, rules)?.info.name).toBe(isAllowed && best.node.info.name);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

/** 1,000 full nodes. The taker needs a label of those that `suits` accepts, but lack of room is their first refusal. */
function searchesOf(suits) {
  const world = new World();
  for (let index = 0; index < 1000; index++) {
    const labels = suits(index) ? { rack: 'a' } : {};
    world.add(node(`n${index}`, { allocatable: { cpu: '4' }, labels }));
    world.add(
      pod(`p${index}`, { nodeName: `n${index}`, requests: { cpu: '4' }, priority: (index * 389) % 1000 }),
    );
  }
  const topologySpreadConstraints = [{ topologyKey: 'rack', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }];
  return Array.from({ length: 20 }, (_, index) => {
    const taker = world.read(pod(`taker${index}`, { requests: { cpu: '4' }, topologySpreadConstraints }));
    const [victim] = chosenFor(taker, world, rulesFor(world)).pods.values();
    return victim.requirements.priority;
  });
}

test('nodes that no eviction would clear do not use up the sample', () => {
  // The 50 that suit are fewer than a sample, so the victim of the lowest priority must be found.
  expect(new Set(searchesOf((index) => index % 20 === 0))).toEqual(new Set([0]));
});

test('where every node could be cleared, few are tried', () => {
  const trials = vi.spyOn(Victims.prototype, 'clear');
  const bounds = vi.spyOn(Victims.prototype, 'boundOn');
  const { length } = searchesOf(() => true);
  expect(trials.mock.calls.length / length).toBeLessThan(20);
  expect(bounds.mock.calls.length / length).toBeLessThan(130);
});
