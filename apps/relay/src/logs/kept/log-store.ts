import { sleep, WorkQueue } from '@tender/async';
import { NAMES, ownerMarks, type LogOptions, type Owner } from '@tender/contracts';
import { ignoring, isTransient, listPages, messageOf, path, retrying, type KubeClient } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { LogSettings } from '../settings.js';
import { LogBudget } from './log-budget.js';
import {
  packLogs,
  secretNameOf,
  secretOf,
  summaryOf,
  unpackLog,
  type ContainerLog,
  type LogSecret,
  type LogSummary,
} from './log-secret.js';

const DELETERS = 4;
const RELIST_MS = 10 * 60_000;
const RELIST_AFTER_REFUSAL_MS = 60_000;
const NO_ROOM = 'there was no room within --logs-total-size';

export interface LogStoreOptions {
  readonly kube: KubeClient;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly settings: LogSettings & Owner;
  /** After each try to list the Secrets. */
  readonly onListed: () => void;
  readonly onPushedOut: (uid: string, why: string) => void;
}

/** The Secrets that hold finished pods' logs. Only the leading relay writes them, so it does not watch them. */
export class LogStore {
  /** `refused`: the API server will not list them, and `problem` says why. */
  state: 'unlisted' | 'listed' | 'refused' = 'unlisted';
  problem?: string;
  private readonly budget: LogBudget;
  private readonly deletions: WorkQueue<string>;
  private readonly writing = new Set<string>();
  private readonly collection: string;

  constructor(private readonly options: LogStoreOptions) {
    const { kube, log, settings, signal } = options;
    this.collection = path`/api/v1/namespaces/${settings.logsNamespace ?? settings.leaseNamespace}/secrets`;
    this.budget = new LogBudget(settings.logsTotalSize);
    this.deletions = new WorkQueue({
      concurrency: DELETERS,
      signal,
      work: async (uid) => {
        if (!this.kept.has(uid))
          await kube.delete(this.pathOf(uid), undefined, { signal }).catch(ignoring(404));
      },
      onError: (error, uid) => log.warn({ uid }, `could not delete a pod's kept logs: ${messageOf(error)}`),
    });
  }

  /** By the pod's UID, including those that are being written. */
  get kept(): ReadonlyMap<string, LogSummary> {
    return this.budget.kept;
  }

  /** Lists now and then, which finds what an earlier leader wrote late and what others have deleted. */
  async run(): Promise<void> {
    const { signal, log, onListed } = this.options;
    while (!signal.aborted) {
      try {
        await retrying(() => this.list(), { attempts: Infinity, signal });
        this.state = 'listed';
      } catch (error) {
        if (signal.aborted) return;
        this.problem = messageOf(error);
        if (this.state !== 'refused') log.warn(`keeping no logs of finished pods: ${this.problem}`);
        this.state = 'refused';
      }
      onListed();
      await sleep(this.state === 'listed' ? RELIST_MS : RELIST_AFTER_REFUSAL_MS, signal);
    }
  }

  /** Gives why they were not kept, if so. It replaces a draft only with no less. */
  async save(
    about: Omit<LogSummary, 'bytes' | 'textBytes'>,
    nodeUid: string,
    logs: readonly ContainerLog[],
  ): Promise<string | undefined> {
    const { settings, signal, onPushedOut } = this.options;
    const { uid } = about;
    const packed = await packLogs(logs, this.budget.allowanceFor(about, Date.now()));
    const draft = this.kept.get(uid);
    if (!packed || (draft && packed.textBytes < draft.textBytes)) return NO_ROOM;
    const summary = { ...about, bytes: packed.bytes, textBytes: packed.textBytes };
    const victims = this.budget.admit(summary, Date.now());
    if (!victims) return NO_ROOM;
    for (const victim of victims) {
      this.deletions.add(victim);
      onPushedOut(victim, 'newer logs took their room within --logs-total-size');
    }
    this.writing.add(uid);
    try {
      const secret = secretOf(settings, summary, nodeUid, packed.data);
      await retrying(() => this.write(uid, secret, !!draft), { attempts: Infinity, signal });
      return undefined;
    } catch (error) {
      if (isTransient(error)) throw error;
      if (draft && this.kept.has(uid)) this.budget.kept.set(uid, draft);
      else this.budget.kept.delete(uid);
      this.options.log.warn({ uid }, `could not keep a pod's logs: ${messageOf(error)}`);
      return messageOf(error);
    } finally {
      this.writing.delete(uid);
      // It was removed meanwhile, and that deletion may have come before the write.
      if (!this.kept.has(uid)) this.deletions.add(uid);
    }
  }

  /** `absent` if the pod has no Secret, and undefined if that has no such log. */
  async read(uid: string, options: LogOptions): Promise<ContainerLog | 'absent' | undefined> {
    const secret = await this.options.kube.get<LogSecret>(this.pathOf(uid)).catch(ignoring(404));
    return secret ? unpackLog(secret, options) : 'absent';
  }

  remove(uid: string): void {
    if (this.budget.kept.delete(uid)) this.deletions.add(uid);
  }

  private async write(uid: string, secret: object, exists: boolean): Promise<void> {
    const { kube, signal } = this.options;
    const options = { signal, metadataOnly: true };
    const create = () => kube.create<object>(this.collection, secret, options);
    const replace = () => kube.replace<object>(this.pathOf(uid), secret, options);
    const [first, other] = exists ? [replace, create] : [create, replace];
    if (!(await first().catch(ignoring(exists ? 404 : 409)))) await other();
  }

  private async list(): Promise<void> {
    const { kube, settings, signal } = this.options;
    const marks = Object.entries(ownerMarks(settings)).map((pair) => pair.join('='));
    const query = { labelSelector: [...marks, NAMES.logsOfLabel].join() };
    const missing = new Map(this.kept.entries().filter(([uid]) => !this.writing.has(uid)));
    for await (const { items } of listPages(kube, this.collection, { query, signal, metadataOnly: 'list' }))
      for (const summary of items.map(summaryOf)) {
        missing.delete(summary.uid);
        if (!this.kept.has(summary.uid)) this.budget.kept.set(summary.uid, summary);
      }
    for (const [uid, summary] of missing) if (this.kept.get(uid) === summary) this.budget.kept.delete(uid);
  }

  private pathOf(uid: string): string {
    return this.collection + path`/${secretNameOf(this.options.settings, uid)}`;
  }
}
