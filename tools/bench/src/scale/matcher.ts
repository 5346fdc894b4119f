import { setImmediate } from 'node:timers/promises';
import type { Node, Pod } from '@tender/kube-model';
import { Cluster, Matcher, PodReader, readNode } from '@tender/placement';
import { audit, isSound } from '../measure/audit.js';
import { podName } from '../objects.js';
import type { ScaleOptions } from './commands.js';
import { MATCHER_WORKLOADS, type MatcherWorkload } from './matcher-workloads.js';
import { formatStep, judgeSteps, sizeOf, type Cost } from './steps.js';

const BATCH = 1000;

/** The matcher with no servers, at three sizes that are each ten times the last. */
export async function measureMatcher(
  { nodes, pods, workload: only }: ScaleOptions & { readonly workload?: string },
  signal: AbortSignal,
  save: (report: object) => Promise<void>,
) {
  const results = [];
  const lines = [];
  for (const workload of MATCHER_WORKLOADS.filter(({ key }) => key === (only ?? key))) {
    // Otherwise the smallest size would pay for compiling the code, and flatter the first step.
    await placeAll(workload, { nodes, pods }, signal);
    const trials = [];
    for (const scale of [1, 10, 100])
      trials.push(await placeAll(workload, { nodes: nodes * scale, pods: pods * scale }, signal));
    const steps = judgeSteps(trials);
    results.push({ workload: workload.name, trials, steps });
    await save({ results });
    lines.push(
      workload.name,
      ...trials.map(
        (trial) =>
          `  ${sizeOf(trial)}: ${(trial.cpuMsPerPod * 1000).toFixed(1)} µs of CPU a pod, ` +
          `${trial.podsPerSecond.toFixed(0)} placements/s`,
      ),
      ...steps.map(formatStep),
    );
  }
  return { lines, sound: results.every(({ trials }) => trials.every(isSound)) };
}

/** Only choosing and debiting are on the clock. Reading a pod is the watch's work. */
async function placeAll(
  { shape, node, pod, prepare }: MatcherWorkload,
  { nodes, pods }: Cost,
  signal: AbortSignal,
) {
  const cluster = new Cluster();
  const matcher = new Matcher(cluster, { pool: [], profile: 'auto' });
  const reader = new PodReader();
  for (let index = 0; index < nodes; index++) cluster.setNode(readNode(node(index) as Node));
  prepare?.(cluster, { nodes, pods });
  const read = (index: number) => {
    const { metadata, spec } = pod(index, { nodes, pods });
    const stored = { ...metadata, namespace: 'default', uid: podName(index), resourceVersion: '1' };
    return reader.read({ metadata: stored, spec } as Pod);
  };
  let [cpuMs, wallMs] = [0, 0];
  for (let first = 0; first < pods; first += BATCH) {
    await setImmediate(undefined, { signal });
    const batch = Array.from({ length: Math.min(BATCH, pods - first) }, (_, offset) => read(first + offset));
    const [before, startedAt] = [process.cpuUsage(), performance.now()];
    for (const info of batch) {
      const placed = matcher.choose(info);
      if (placed) cluster.assume(placed);
    }
    wallMs += performance.now() - startedAt;
    const { user, system } = process.cpuUsage(before);
    cpuMs += (user + system) / 1000;
  }
  const placements = Array.from({ length: pods }, (_, index) => ({
    ...shape(index, pods),
    node: cluster.placementOf(podName(index))?.node.info.name,
  }));
  return {
    nodes,
    pods,
    cpuMsPerPod: cpuMs / pods,
    podsPerSecond: (1000 * pods) / wallMs,
    ...audit(placements),
  };
}
