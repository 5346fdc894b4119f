import { urlToHttpOptions } from 'node:url';
import { every, now, sleep } from '@tender/async';
import { podOfTask } from '@tender/contracts';
import { isLoopback } from '@tender/host-os';
import { listPages, messageOf, Reflector } from '@tender/kube';
import { awaitsScheduler, hasEnded, podSelectorFor, type Pod } from '@tender/kube-model';
import { optsInToLentHosts } from '@tender/placement';
import { observe, type Leadership } from '@tender/service';
import type { HostCache } from '../../hosts/host-cache.js';
import { isEndedNode } from '../../nodes/ended-node.js';
import { mayRun } from '../../pods/stale-launches.js';
import type { RelayContext } from '../../settings.js';
import { CredentialCalls, issuerOf } from './credential-calls.js';
import { Framework } from './framework.js';
import { Identity } from './identity.js';
import { Subscription } from './subscription.js';
import type { Task } from './tasks/task-tracker.js';

const TICK_MS = 100;
const SWEEP_MS = 250;
/** Each check lists all of the scheduler's pods. */
const POD_LIST_INTERVAL_MS = 10_000;

/** Restores the Mesos agents from their Nodes. Call `start` once pods are synced, or live tasks would look unwanted. */
export function openMesos(
  context: RelayContext,
  cache: HostCache,
  leadership: Leadership,
  signal: AbortSignal,
) {
  const { kube, log, meter, settings } = context;
  const calls = meter.createCounter('tender_relay_mesos_calls_total', {
    description: 'Calls to the Mesos master, by type and outcome',
  });
  const subscription = new Subscription(new Identity(kube, settings), log, (type, outcome) =>
    calls.add(1, { type, outcome }),
  );
  const credentialCalls = new CredentialCalls(settings);
  const framework = new Framework(cache, {
    settings,
    send: (call) => subscription.send(call.type, call),
    accept: (acceptance) => subscription.send('ACCEPT', credentialCalls.accept(acceptance)),
    renew: (agent) => subscription.send('MESSAGE', credentialCalls.renewal(agent)),
    warn: (problem) => log.warn(problem),
    wallMs: () => Date.now(),
  });
  const hasMaster = settings.mesosMaster.length > 0;
  return {
    hasMaster,
    start(): void {
      if (hasMaster || framework.agents.size > 0) every(TICK_MS, signal, () => framework.tick(now()));
      if (!hasMaster) return;
      warnOfLoopback(context);
      watchWaitingPods(context, framework, signal);
      observeFramework(context, framework, signal);
      sweepTasks(context, framework, leadership, signal);
      void subscription.run(framework, () => leadership.holds(), signal);
    },
  };
}

function warnOfLoopback({ log, settings }: RelayContext): void {
  const { url } = issuerOf(settings);
  const isLocal = (at: URL | null) => !!at && isLoopback(urlToHttpOptions(at).hostname ?? '');
  if (isLocal(URL.parse(url)) && !settings.mesosMaster.every(isLocal))
    log.warn(
      `executors are told to dial NATS at ${url}, which only this machine can reach: see --nats-listen`,
    );
}

function watchWaitingPods(
  { kube, log, settings }: RelayContext,
  { suppression }: Framework,
  signal: AbortSignal,
): void {
  const { schedulerNames } = settings;
  const waits = (pod: Pod) => awaitsScheduler(pod, schedulerNames) && optsInToLentHosts(pod.spec);
  new Reflector<Pod>(kube, {
    path: '/api/v1/pods',
    query: { fieldSelector: podSelectorFor(schedulerNames, 'spec.nodeName=') },
    log,
    signal,
    upsert: (pod) => suppression.observePod(pod.metadata.uid, waits(pod)),
    remove: (uid) => suppression.observePod(uid, false),
  });
}

function sweepTasks(
  context: RelayContext,
  framework: Framework,
  leadership: Leadership,
  signal: AbortSignal,
): void {
  let listing = false;
  const checkPods = async (unknownTasks: readonly Task[]) => {
    listing = true;
    await markOrphans(context, unknownTasks, signal).catch((error: unknown) => {
      if (!signal.aborted)
        context.log.warn(`could not look for the pods of unknown Mesos tasks: ${messageOf(error)}`);
    });
    if (unknownTasks.some(({ killable }) => !killable)) await sleep(POD_LIST_INTERVAL_MS, signal);
    listing = false;
  };
  every(SWEEP_MS, signal, () => {
    const unknownTasks = leadership.holds() ? framework.sweep(now()) : [];
    if (unknownTasks.length > 0 && !listing) void checkPods(unknownTasks);
  });
}

/** Only a consistent read can show that a task has no pod and will get none: an earlier relay's Binding may be on its way. */
async function markOrphans(
  { kube, settings }: RelayContext,
  unknownTasks: readonly Task[],
  signal: AbortSignal,
): Promise<void> {
  const byPod = Map.groupBy(unknownTasks, ({ id }) => podOfTask(id).uid);
  const orphans = new Set(unknownTasks);
  // `offers` may have, or have had, other scheduler names. So all pods are listed before a task is given up.
  for (const fieldSelector of new Set([podSelectorFor(settings.schedulerNames), ''])) {
    if (orphans.size === 0) return;
    for await (const { items } of listPages<Pod>(kube, '/api/v1/pods', { query: { fieldSelector }, signal }))
      for (const pod of items)
        for (const task of byPod.get(pod.metadata.uid) ?? [])
          if (!hasEnded(pod) && mayRun(pod, task.id)) orphans.delete(task);
  }
  for (const task of orphans) task.killable = true;
}

function observeFramework({ meter }: RelayContext, framework: Framework, signal: AbortSignal): void {
  observe(meter, signal, [
    {
      name: 'tender_relay_mesos_subscribed',
      description: 'Whether the relay is subscribed to a Mesos master',
      read: (report) => report(Number(framework.isSubscribed)),
    },
    {
      name: 'tender_relay_mesos_agents',
      description: 'Mesos agents that are known',
      read: (report) =>
        report([...framework.agents.values()].filter(({ host }) => !isEndedNode(host.object)).length),
    },
    {
      name: 'tender_relay_mesos_tasks',
      description: 'Mesos tasks that are live, or whose end is not yet acknowledged',
      read: (report) => report(framework.tracker.size),
    },
  ]);
}
