import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '@tender/kube-model';
import { withCluster, type Cluster } from '../cluster.js';
import { tender } from '../contenders/tender.js';
import { launch } from '../measure/launch.js';
import { newNode, newPod, nodeName, NODES_PATH, podName, PODS_PATH } from '../objects.js';
import { formatMachine, prepareMachine } from '../report/machine.js';
import { mark } from '../report/text.js';
import { create } from '../snapshots.js';
import { AHEAD_SHAPES, type Group, type Shape } from '../workloads.js';
import { judgeFlatness, MAX_RISE } from './flatness.js';
import { HeapSnapshots } from './heap-snapshots.js';

const NODES = 100;
/** One round a second creates this many pods, as one group. */
const PODS_A_ROUND = 10;
const ROUNDS_A_POD_LIVES = 20;
const ROUNDS_A_NEW_NODE = 5;
const KINDS = ['plain', 'apart', 'spread', 'gang', 'unfit'] as const;

const kindOf = (round: number) => KINDS[round % KINDS.length] ?? 'plain';
const podsOf = (round: number) =>
  Array.from({ length: PODS_A_ROUND }, (_, offset) => round * PODS_A_ROUND + offset);

/** Pods of ever new shapes and labels, and nodes, come and go at a fixed rate while Tender's memory is sampled. */
export async function measureChurn(
  { minutes, heapSnapshots }: { minutes: number; heapSnapshots?: string },
  signal: AbortSignal,
  save: (report: object) => Promise<void>,
) {
  const machine = await prepareMachine(signal);
  const samplesMiB: number[] = [];
  const counts = { bound: 0, unbound: 0, unfitBound: 0 };
  const heaps = heapSnapshots === undefined ? undefined : new HeapSnapshots(heapSnapshots);
  const churn = async (cluster: Cluster) => {
    await create(cluster, NODES_PATH, NODES, newNode);
    const { processes, startedAt } = await launch(cluster, heaps?.enableIn(tender) ?? tender, () => []);
    for (let round = 0; round < minutes * 60; round++) {
      await sleep(Math.max(startedAt + round * 1000 - performance.now(), 0), undefined, {
        signal: cluster.signal,
      });
      await arrive(cluster, round);
      const old = round - ROUNDS_A_POD_LIVES;
      for (const { spec } of old < 0 ? [] : await leave(cluster, old)) {
        if (kindOf(old) !== 'unfit') counts[spec.nodeName ? 'bound' : 'unbound']++;
        else if (spec.nodeName) counts.unfitBound++;
      }
      const resident = processes.residentMemoryMiB();
      if (resident !== undefined) samplesMiB.push(Math.round(resident));
      if ((round + 1) % (minutes * 15) === 0) heaps?.take(processes);
      if (round % 60 < 59) continue;
      console.error(`minute ${(round + 1) / 60}: ${samplesMiB.at(-1) ?? '-'} MiB`);
      await save({ machine, counts, verdict: judgeFlatness(samplesMiB), samplesMiB });
    }
  };
  await withCluster(signal, churn, tender);
  const verdict = judgeFlatness(samplesMiB);
  const lines = [
    `Of the pods that fit, ${counts.bound} were bound within their life and ${counts.unbound} were not.`,
    ...(heaps?.report() ?? []),
    // Taking a snapshot costs memory.
    ...(verdict && !heaps
      ? [
          `Median resident memory: ${verdict.earlyMiB} MiB in the second quarter, ${verdict.lateMiB} MiB in the last` +
            `   target at most ${MAX_RISE}x: ${mark(verdict.flat)}`,
        ]
      : []),
    ...formatMachine(machine),
  ];
  return { lines, sound: counts.unbound + counts.unfitBound === 0 };
}

async function arrive({ kube, signal }: Cluster, round: number): Promise<void> {
  const labelKey = `round-${round}`;
  await Promise.all(
    podsOf(round).map((index) =>
      kube.create(PODS_PATH, newPod(index, shapeOf(index, round), labelKey), { signal }),
    ),
  );
  if (round % ROUNDS_A_NEW_NODE > 0) return;
  const oldest = round / ROUNDS_A_NEW_NODE;
  await kube.create(NODES_PATH, newNode(oldest + NODES), { signal });
  await kube.delete(`${NODES_PATH}/${nodeName(oldest)}`, undefined, { signal });
}

function leave({ kube, signal }: Cluster, round: number): Promise<Pod[]> {
  return Promise.all(
    podsOf(round).map((index) =>
      kube.delete<Pod>(`${PODS_PATH}/${podName(index)}`, { gracePeriodSeconds: 0 }, { signal }),
    ),
  );
}

function shapeOf(index: number, round: number): Shape {
  const kind = kindOf(round);
  const requests = { milliCpu: 50 + (index % 199), memoryMiB: 100 + (index % 2521) };
  if (kind === 'plain') return requests;
  if (kind === 'unfit') return { ...requests, milliCpu: AHEAD_SHAPES.unfit.milliCpu + index };
  const group: Group = { rule: kind, name: `group-${round}`, size: PODS_A_ROUND };
  return { ...requests, group };
}
