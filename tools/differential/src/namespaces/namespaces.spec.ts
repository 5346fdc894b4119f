// The same random namespaces end in two clusters: one with kube-controller-manager, and one with Tender.
import {
  customKind,
  DEAD_API,
  DEAD_API_PATH,
  eventually,
  startControllers,
  TestCluster,
} from '@tender/harness';
import { ignoring } from '@tender/kube';
import { expect, test } from 'vitest';
import { isAtRest, readOutcomes } from './outcome.js';
import { randomScenarios } from './scenario.js';

const COUNT = Number(process.env.TENDER_DIFFERENTIAL_NAMESPACES ?? 20);
const SEED = Number(process.env.TENDER_DIFFERENTIAL_SEED ?? 1);
const STAGE_MS = 45_000 + COUNT * 500;

const scenarios = randomScenarios(SEED, COUNT);
const doomed = scenarios
  .filter((scenario) => scenario.doomed)
  .map(({ name }) => `/api/v1/namespaces/${name}`);

async function begin(cluster) {
  await cluster.create(customKind('Widget', 'widgets'), DEAD_API);
  await eventually(() => cluster.kube.get('/apis/example.com/v1/widgets'));
  await eventually(() => cluster.kube.get('/apis/example.com/v1'));
  for (const { manifests } of scenarios) await cluster.create(...manifests);
}

/** Lets these objects go, as their kubelets and the owners of their finalizers would. */
async function release(cluster, outcomes, isChosen) {
  const chosen = outcomes
    .flatMap(({ leftovers }) => leftovers)
    .filter((one) => one.deleting && isChosen(one));
  for (const { path } of chosen) {
    await cluster.patch({ path }, { metadata: { finalizers: null } });
    await cluster.delete({ path }).catch(ignoring(404));
  }
  // The stock controller would sleep for half of a pod's grace period, but a change to the namespace wakes it.
  const annotations = { 'example.com/released': chosen.map(({ path }) => path).at(0) ?? '' };
  for (const path of doomed)
    await cluster.patch({ path }, { metadata: { annotations } }).catch(ignoring(404));
}

test(
  'Tender and kube-controller-manager leave the same namespaces, objects and conditions',
  { timeout: 5 * STAGE_MS },
  async ({ onTestFinished }) => {
    const start = async () => {
      const cluster = await TestCluster.start();
      onTestFinished(() => cluster.stop());
      await begin(cluster);
      return cluster;
    };
    const [stock, ours] = await Promise.all([start(), start()]);
    await startControllers(stock, 'namespace-controller');
    await ours.run('namespaces', { flags: ['--replace-controllers'] }).ready();
    const inBoth = (act) => Promise.all([stock, ours].map(act));
    const agreed = ({ broken = false } = {}) =>
      eventually(async () => {
        const [expected, actual] = await inBoth(({ kube }) => readOutcomes(kube, scenarios));
        expect(expected.filter((outcome) => !isAtRest(outcome, broken))).toEqual([]);
        expect(actual).toEqual(expected);
        return expected;
      }, STAGE_MS);

    await inBoth(async (cluster) => {
      for (const path of doomed) await cluster.delete({ path });
    });
    const undiscovered = await agreed({ broken: true });
    await inBoth(async (cluster) => {
      await cluster.delete({ path: DEAD_API_PATH });
      await release(cluster, undiscovered, ({ isPod }) => isPod);
    });
    const podless = await agreed();
    await inBoth((cluster) => release(cluster, podless, () => true));
    const last = await agreed();

    // Agreement means little unless each way of being held up occurs, and most namespaces go in the end.
    const count = (outcomes, holds) => outcomes.filter(holds).length;
    const heldByPods = ({ leftovers }) => leftovers.some(({ isPod, deleting }) => isPod && deleting);
    expect(count(undiscovered, ({ phase }) => phase === 'Terminating')).toBe(doomed.length);
    expect(count(undiscovered, heldByPods)).toBeGreaterThan(1);
    expect(
      count(podless, ({ conditions }) => /^True/.test(conditions.NamespaceFinalizersRemaining)),
    ).toBeGreaterThan(1);
    expect(count(last, ({ phase }) => phase === 'Terminating')).toBeGreaterThan(1);
    expect(count(last, ({ phase }) => !phase)).toBeGreaterThan(COUNT / 3);
  },
);
