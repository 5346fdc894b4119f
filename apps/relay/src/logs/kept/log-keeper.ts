import { every, WorkQueue } from '@tender/async';
import { podOfTask, type LogOptions, type TaskReport } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { hasEnded, type Pod } from '@tender/kube-model';
import { observe, type ServiceContext } from '@tender/service';
import type { HostCache } from '../../hosts/host-cache.js';
import type { Host } from '../../hosts/host.js';
import { ownershipOf, taskIdIn } from '../../pods/task-ownership.js';
import type { LogStreams } from '../log-streams.js';
import { Refusal } from '../refusal.js';
import { fetchLogs, ROUNDS } from './fetch-logs.js';
import { costOf } from './log-budget.js';
import { LogStore, type LogStoreOptions } from './log-store.js';
import { selectLines } from './log-text.js';

const SWEEP_MS = 10_000;
/** A host that has reported `gone` never counts as silent, so only failures show that it has left. */
const TRIES_ONCE_GONE = 2;
const EXPIRED = 'they were older than --logs-retention';

type RoundName = keyof typeof ROUNDS;
type Options = Pick<LogStoreOptions, 'kube' | 'log' | 'signal' | 'settings'>;

/** Copies the logs of each pod that ends from its host into the store, and removes them when their time is up. */
export class LogKeeper {
  readonly store: LogStore;
  /** A key is one of a host's places in the round, as `PLACE NODE`. So hosts take turns. */
  private readonly queues: Record<RoundName, WorkQueue<string>>;
  /** These three are by the pod's UID. */
  private readonly busy = new Set<string>();
  private readonly failures = new Map<string, number>();
  /** Why no more of its logs will be kept. */
  private readonly givenUp = new Map<string, string>();

  constructor(
    private readonly options: Options,
    private readonly cache: Pick<HostCache, 'hosts' | 'hostOfPod' | 'markChanged'>,
    private readonly streams: Pick<LogStreams, 'carry'>,
  ) {
    this.store = new LogStore({
      ...options,
      onListed: () => {
        this.sweep();
        for (const host of cache.hosts.values()) cache.markChanged(host);
      },
      onPushedOut: (uid, why) => this.giveUp(uid, why),
    });
    const queueOf = (round: RoundName) =>
      new WorkQueue<string>({
        concurrency: ROUNDS[round].atOnceInAll,
        signal: options.signal,
        work: (place) => this.keepNext(round, place),
        onError: (error) => options.log.debug(`could not fetch a finished pod's logs: ${messageOf(error)}`),
      });
    this.queues = { draft: queueOf('draft'), whole: queueOf('whole') };
  }

  /** Call it once the pods are synced, or every log would seem to have lost its pod. */
  start(): void {
    void this.store.run();
    every(SWEEP_MS, this.options.signal, () => this.sweep());
  }

  observe(meter: ServiceContext['meter']): void {
    observe(meter, this.options.signal, [
      {
        name: 'tender_relay_kept_logs_bytes',
        description: "What finished pods' logs take of --logs-total-size",
        read: (report) => report(costOf([...this.store.kept.values()])),
      },
    ]);
  }

  reconcile(host: Host): void {
    for (const round of ['draft', 'whole'] as const) {
      if (this.dueOn(host, round).length === 0) continue;
      for (let place = 0; place < ROUNDS[round].atOnceAHost; place++)
        this.queues[round].add(`${place} ${host.node}`);
    }
  }

  /** Whether the host must hold on to this pod's logs. */
  awaits(pod: Pod): boolean {
    const { uid } = pod.metadata;
    return this.busy.has(uid) || !!this.roundOf(pod);
  }

  forget(uid: string): void {
    this.failures.delete(uid);
    this.givenUp.delete(uid);
    this.store.remove(uid);
  }

  /** The kept log, as the options ask for it. It throws a `Refusal` if there is none. */
  async read(pod: Pod, options: LogOptions): Promise<Buffer> {
    const { uid, namespace, name } = pod.metadata;
    const unkept = () =>
      new Refusal(400, `the logs of the pod ${namespace}/${name} are not kept: ${this.whyUnkept(pod)}`);
    if (this.store.state === 'refused' || this.isExpired(pod)) throw unkept();
    const log = await this.store.read(uid, options).catch((error: unknown) => {
      throw new Refusal(
        500,
        `cannot read the kept logs of the pod ${namespace}/${name}: ${messageOf(error)}`,
      );
    });
    if (log === 'absent') throw unkept();
    if (!log) throw new Refusal(400, `previous terminated container "${options.container}" not found`);
    if (log.error) throw new Refusal(400, log.error);
    return selectLines(log, options, Date.now());
  }

  private whyUnkept(pod: Pod): string {
    if (this.store.state === 'refused') return `the relay cannot use its store: ${this.store.problem}`;
    if (this.isExpired(pod)) return EXPIRED;
    return (
      this.givenUp.get(pod.metadata.uid) ??
      'its lent host left before they were fetched, or newer logs took their room'
    );
  }

  private roundOf(pod: Pod): RoundName | undefined {
    const { uid, deletionTimestamp } = pod.metadata;
    const hasLeft =
      this.cache.hostOfPod(uid)?.report?.state === 'gone' && (this.failures.get(uid) ?? 0) >= TRIES_ONCE_GONE;
    if (deletionTimestamp || hasLeft || this.givenUp.has(uid) || this.store.state === 'refused')
      return undefined;
    const kept = this.store.kept.get(uid);
    if (kept?.isDraft === false || this.isExpired(pod)) return undefined;
    return kept ? 'whole' : 'draft';
  }

  /** Those that have failed least come first, so that one bad log holds up no other. */
  private dueOn(host: Host, round: RoundName): { pod: Pod; task: TaskReport }[] {
    if (this.store.state !== 'listed' || host.contact !== 'live' || !host.object) return [];
    const due = host.tasks.values().flatMap((task) => {
      const pod = task.state === 'ended' ? host.pods.get(podOfTask(task.id).uid) : undefined;
      const isDue = pod && !this.busy.has(pod.metadata.uid) && this.roundOf(pod) === round;
      return isDue && taskIdIn(ownershipOf(host, pod)) === task.id ? [{ pod, task }] : [];
    });
    const failuresOf = ({ pod }: { pod: Pod }) => this.failures.get(pod.metadata.uid) ?? 0;
    return [...due].sort((a, b) => failuresOf(a) - failuresOf(b));
  }

  private async keepNext(round: RoundName, place: string): Promise<void> {
    const host = this.cache.hosts.get(place.split(' ')[1] ?? '');
    const next = host && this.dueOn(host, round)[0];
    if (!host?.object || !next) return;
    const { uid, namespace } = next.pod.metadata;
    const { node, object } = host;
    this.busy.add(uid);
    try {
      const logs = await fetchLogs(this.streams, { node, ...next }, ROUNDS[round], this.options.signal);
      if (!this.cache.hostOfPod(uid)) return;
      const isDraft = round === 'draft' && logs.some(({ lacksStart }) => lacksStart);
      const about = { uid, namespace, node, endedAt: endOf(next.pod, Date.now()), isDraft };
      const problem = logs.every(({ error }) => error)
        ? logs[0]?.error
        : await this.store.save(about, object.metadata.uid, logs);
      if (problem) this.giveUp(uid, problem);
    } catch (error) {
      if (this.cache.hostOfPod(uid)) this.failures.set(uid, (this.failures.get(uid) ?? 0) + 1);
      throw error;
    } finally {
      this.busy.delete(uid);
    }
    this.queues[round].add(place);
    this.cache.markChanged(host);
  }

  private giveUp(uid: string, why: string): void {
    if (this.cache.hostOfPod(uid)) this.givenUp.set(uid, why);
  }

  private sweep(): void {
    const oldest = Date.now() - this.options.settings.logsRetention;
    for (const { uid, endedAt } of this.store.kept.values()) {
      const pod = this.cache.hostOfPod(uid)?.pods.get(uid);
      if (pod && !pod.metadata.deletionTimestamp && endedAt > oldest) continue;
      this.store.remove(uid);
      this.giveUp(uid, pod?.metadata.deletionTimestamp ? 'the pod is being deleted' : EXPIRED);
    }
  }

  private isExpired(pod: Pod): boolean {
    const wallMs = Date.now();
    return wallMs - endOf(pod, wallMs) >= this.options.settings.logsRetention;
  }
}

/** The relay writes the times of conditions, so a host whose clock is behind cannot age its logs much. */
function endOf(pod: Pod, wallMs: number): number {
  if (!hasEnded(pod)) return wallMs;
  const { conditions = [], containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const times = [
    ...conditions.map(({ lastTransitionTime }) => lastTransitionTime),
    ...[...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.terminated?.finishedAt),
  ];
  return Math.min(Math.max(...times.map((time) => Date.parse(time ?? '') || 0), 0), wallMs);
}
