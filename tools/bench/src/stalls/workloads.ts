import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../in-parallel.js';
import { newNode, NODE_CAPACITY, nodeName, NODES_PATH, PODS_PATH, URGENT_CLASS } from '../objects.js';
import { create, CREATORS } from '../snapshots.js';
import { SMALL_POD, ZONES } from '../workloads.js';
import { inTime, never, none, under, type Figure } from './figures.js';
import {
  gangMember,
  IN_ONE_ZONE,
  LOCAL_CLASS,
  localPvc,
  localVolume,
  placedPod,
  podOf,
  podWithPvc,
  PVCS_PATH,
  unfitPod,
  VOLUMES_PATH,
  waitingName,
} from './objects.js';
import { PacingProxy } from './pacing-proxy.js';
import type { Trial } from './trial.js';

const MAX_PAUSE_MS = 250;
const MAX_SMALL_POD_SECONDS = 2;
const SMALL_PODS = 5;
const POD_CHANGES_A_SECOND = 10;
/** Past the two thirds of the Lease after which a leader stops, and short of the whole. */
const STOPPED_FOR_MS = 12_000;
const RECOVERY_TIMEOUT = '30s';
const NO_WRITES_FOR_MS = 3000;
/** The Job controller rests this long between rounds. A round has at most 500 pods, a third of the whole gang. */
const JOB_SYNC_MS = 1000;
const JOB_SYNCS = 3;

const NEW_POD = 'a new pod is bound after (s)';
const LONGEST_PAUSE = 'longest pause (ms of CPU)';

interface Size {
  readonly nodes: number;
  readonly pods: number;
}

export interface Stall extends Size {
  readonly name: string;
  /** Completes "3000 pods ...". */
  readonly situation: string;
  /** The nodes exist already. */
  readonly measure: (trial: Trial, size: Size) => Promise<Figure[]>;
}

export const STALLS: readonly Stall[] = [
  {
    name: 'zone-gang',
    nodes: 400,
    pods: 3000,
    situation: 'of one gang must share a zone and fit none, while other pods come and go',
    measure: zoneGang,
  },
  {
    name: 'no-victims',
    nodes: 1000,
    pods: 3000,
    situation: 'could preempt, no eviction would help, and one other pod ends',
    measure: noVictims,
  },
  {
    name: 'local-volumes',
    nodes: 2000,
    pods: 2500,
    situation: 'wait for local volumes, and an unrelated volume claim appears',
    measure: localVolumes,
  },
  {
    name: 'paused',
    nodes: 100,
    pods: 2000,
    situation: `wait, writes are paced, and Tender is paused for ${STOPPED_FOR_MS / 1000} s`,
    measure: paused,
  },
  {
    name: 'large-gang',
    nodes: 400,
    pods: 1500,
    situation: 'of one gang arrive as those of a Job do, and fit',
    measure: largeGang,
  },
  {
    name: 'takeover',
    nodes: 100,
    pods: 50_000,
    situation: 'wait, writes are paced, and the leader is killed',
    measure: takeover,
  },
];

export async function measureStall({ measure }: Stall, trial: Trial, size: Size): Promise<Figure[]> {
  await create(trial.cluster, NODES_PATH, size.nodes, newNode);
  const figures = await measure(trial, size);
  trial.checkWaitingPods();
  if (trial.exit) console.error(trial.exit.message);
  return [...figures, never('Tender exited', !!trial.exit)];
}

async function zoneGang(trial: Trial, { nodes, pods }: Size): Promise<Figure[]> {
  // A zone holds about half of the gang.
  const membersANode = Math.max(1, Math.floor(pods / 2 / Math.ceil(nodes / ZONES)));
  const milliCpu = Math.floor(NODE_CAPACITY.milliCpu / membersANode);
  const { meter } = await trial.startTender();
  const since = Date.now();
  let over = false;

  const changeOtherPods = async () => {
    for (let index = 0; !over; index++) {
      const name = `other-${index}`;
      const inTurn = (change: Promise<void>) => Promise.all([change, sleep(1000 / POD_CHANGES_A_SECOND)]);
      await inTurn(trial.create(PODS_PATH, placedPod(name, index % nodes, SMALL_POD)));
      await inTurn(trial.deletePod(name));
    }
  };
  const timeSmallPods = async () => {
    await create(trial.cluster, PODS_PATH, pods, (index) =>
      gangMember(waitingName(index), pods, milliCpu, IN_ONE_ZONE),
    );
    // The first may slip in before Tender has seen the whole gang.
    let slowest = 0;
    for (let count = 0; count < SMALL_PODS; count++) {
      const [seconds] = await Promise.all([trial.timeSmallPod(), sleep(1000)]);
      if (seconds === null) return null;
      slowest = Math.max(slowest, seconds);
    }
    return slowest;
  };
  const [slowest] = await Promise.all([timeSmallPods().finally(() => (over = true)), changeOtherPods()]);
  return [
    under(MAX_SMALL_POD_SECONDS, `slowest of ${SMALL_PODS} later small pods (s)`, slowest),
    { name: LONGEST_PAUSE, value: Math.round(meter.longestPauseMs(since)) },
  ];
}

async function noVictims(trial: Trial, { nodes, pods }: Size): Promise<Figure[]> {
  const { cluster } = trial;
  await trial.create('/apis/scheduling.k8s.io/v1/priorityclasses', URGENT_CLASS);
  // Evicting all that may be evicted frees one CPU of a node, and each waiting pod needs two or more.
  const shape = (milliCpu: number, urgent = false) => ({ milliCpu, memoryMiB: 100, urgent });
  await create(cluster, PODS_PATH, nodes, (node) => placedPod(`high-${node}`, node, shape(3000, true)));
  await create(cluster, PODS_PATH, 2 * nodes, (index) =>
    placedPod(`low-${index}`, index % nodes, shape(500)),
  );
  await create(cluster, PODS_PATH, pods, (index) =>
    podOf(waitingName(index), { ...shape(2000 + (index % 1999), true), memoryMiB: 100 + index }),
  );
  return pauseAfter(trial, pods, () => trial.deletePod('low-0'));
}

async function localVolumes(trial: Trial, { nodes, pods }: Size): Promise<Figure[]> {
  const { cluster } = trial;
  const { kube, signal } = cluster;
  await trial.create('/apis/storage.k8s.io/v1/storageclasses', LOCAL_CLASS);
  // Each node has a free volume, which is too small. No controller runs to mark it as available.
  await inParallel(Array(nodes).keys(), CREATORS, async (node) => {
    await trial.create(VOLUMES_PATH, localVolume(node, '10Gi'));
    const available = { status: { phase: 'Available' } };
    await kube.patch(`${VOLUMES_PATH}/${nodeName(node)}/status`, 'merge', available, { signal });
  });
  await create(cluster, PVCS_PATH, pods, (index) => localPvc(waitingName(index), '100Gi'));
  await create(cluster, PODS_PATH, pods, (index) => podWithPvc(waitingName(index)));
  return pauseAfter(trial, pods, () => trial.create(PVCS_PATH, localPvc('unrelated', '1Gi')));
}

/** Lets Tender refuse the backlog, makes one change that helps no waiting pod, and measures what follows. */
async function pauseAfter(trial: Trial, backlog: number, change: () => Promise<void>): Promise<Figure[]> {
  const tender = await trial.startTender();
  const readyAt = Date.now();
  await trial.untilRefused(tender, backlog);
  const earlierPauseMs = tender.meter.longestPauseMs(readyAt);

  const epoch = await trial.epoch();
  const changedAt = Date.now();
  await change();
  const seconds = await trial.timeSmallPod();
  await trial.untilIdle(tender);
  return [
    under(MAX_PAUSE_MS, LONGEST_PAUSE, Math.round(tender.meter.longestPauseMs(changedAt))),
    never('the Lease was lost', (await trial.epoch()) !== epoch),
    inTime(NEW_POD, seconds),
    { name: 'longest pause before the change (ms of CPU)', value: Math.round(earlierPauseMs) },
  ];
}

async function paused(trial: Trial, { pods }: Size): Promise<Figure[]> {
  const { proxy, tender } = await startWithBacklog(trial, pods);
  const epoch = await trial.epoch();
  tender.signal('SIGSTOP');
  await sleep(STOPPED_FOR_MS, undefined, { signal: trial.cluster.signal });
  proxy.beginPacing();
  tender.signal('SIGCONT');
  const seconds = await trial.timeSmallPod();
  await untilWritesEnd(trial, proxy);
  return [
    none('fences', trial.fences),
    inTime(NEW_POD, seconds),
    { name: 'writes to pods', value: proxy.podWrites },
    { name: 'the Lease was taken anew', value: (await trial.epoch()) !== epoch },
  ];
}

async function takeover(trial: Trial, { pods }: Size): Promise<Figure[]> {
  const { proxy, tender: leader } = await startWithBacklog(trial, pods);
  await trial.startTender(proxy.kubeconfig, `--recovery-timeout=${RECOVERY_TIMEOUT}`);
  const epoch = await trial.epoch();
  proxy.beginPacing();
  await leader.kill();
  const seconds = await trial.timeSmallPod();
  if (seconds !== null) await untilWritesEnd(trial, proxy);
  return [
    inTime(NEW_POD, seconds),
    never('the successor started over', (await trial.epoch()) > epoch + 1),
    { name: 'pods fenced', value: trial.fencedPods.size },
    { name: 'writes to pods', value: proxy.podWrites },
  ];
}

/** The backlog gets its conditions at full speed, since the proxy paces nothing yet. */
async function startWithBacklog(trial: Trial, pods: number) {
  await create(trial.cluster, PODS_PATH, pods, unfitPod);
  const proxy = await PacingProxy.start(trial.cluster);
  const tender = await trial.startTender(proxy.kubeconfig);
  await trial.untilRefused(tender, pods);
  return { proxy, tender };
}

/** A build may bind the new pod first, and fence or give up afterwards. */
async function untilWritesEnd(trial: Trial, proxy: PacingProxy): Promise<void> {
  await trial.until(() => proxy.msSinceLastWrite > NO_WRITES_FOR_MS);
}

async function largeGang(trial: Trial, { pods }: Size): Promise<Figure[]> {
  const tender = await trial.startTender();
  const since = Date.now();
  const members = Array.from({ length: pods }, (_, index) => gangMember(`member-${index}`, pods, 100));
  let toldEarly = 0;
  for (let sync = 0; sync < JOB_SYNCS; sync++) {
    if (sync > 0) await Promise.all([sleep(JOB_SYNC_MS), trial.until(() => trial.refused.size > 0)]);
    toldEarly = trial.refused.size;
    const round = members.splice(0, Math.ceil(pods / JOB_SYNCS));
    // A Job starts slowly: each batch is twice the last.
    for (let batch = 1; round.length > 0; batch *= 2)
      await inParallel(round.splice(0, batch), CREATORS, (member) => trial.create(PODS_PATH, member));
  }
  const completeAt = performance.now();
  const allBound = await trial.until(() => trial.boundAt.size === pods);
  const seconds = allBound ? (Math.max(...trial.boundAt.values()) - completeAt) / 1000 : null;

  const outcomes = trial.exit ? new Map<string, number>() : await tender.claimOutcomes();
  if (allBound && !outcomes.has('bound')) throw new Error("Tender's metrics show no Binding");
  outcomes.delete('bound');
  return [
    none(
      'claims that ended without a Binding',
      outcomes.values().reduce((a, b) => a + b, 0),
    ),
    none('fences', trial.fences),
    inTime('all bound, after the last arrives (s)', seconds),
    { name: 'told to wait before the last round', value: toldEarly },
    { name: LONGEST_PAUSE, value: Math.round(tender.meter.longestPauseMs(since)) },
  ];
}
