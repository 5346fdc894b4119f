import {
  compareSetNumbers,
  MAX_PODS_A_HOST,
  NAMES,
  podOfTask,
  type Beat,
  type HostReport,
  type SetNumber,
  type TaskReport,
  type WantedLaunch,
} from '@tender/contracts';
import type { Node, Pod } from '@tender/kube-model';
import { LONG_AGO, type Instant } from '@tender/time';
import { INVITED } from '../sources/invited/invited-source.js';
import type { Source } from '../sources/source.js';
import type { Contact, HostStatus } from './host-status.js';

/** Four missed beats. */
export const SILENCE_MS = 4000;

/** A task whose pod is not known to be bound. */
export interface Launch {
  readonly wanted: WantedLaunch;
  /** An earlier relay launched it, so its requests and ports are not known. */
  readonly inherited?: boolean;
  readonly since: Instant;
  /** When to read its pod next, to see whether a Binding can still come. */
  checkAt: Instant;
}

/** All that the relay knows of one lent host. It has no clock and does no I/O. */
export class Host implements HostStatus {
  source: Source = INVITED;
  /** The relay accepts a host's messages only while it has an invitation. */
  invitation?: HostStatus['invitation'];
  /** Its record exists but cannot be read. A mistake in an edit must not fail its pods. */
  invitationDamaged = false;
  /** Its virtual Node, as the watch shows it. */
  object?: Node;
  /** Every pod that is bound to its name, by UID. */
  readonly pods = new Map<string, Pod>();
  readonly launches = new Map<string, Launch>();
  report?: HostReport;
  tasks: ReadonlyMap<string, TaskReport> = new Map();
  /** When it ends its containers unasked, in the relay's wall time, if it has told this relay. */
  loanEndsAt?: number;
  /** By UID, its pods that must not run twice and have not ended, with what each is told while the host is lost. */
  atMostOnce: ReadonlyMap<string, string> = new Map();
  /** Whether it has applied the current set since it was last silent. */
  inSync = false;
  /** Why its messages cannot be read, or why its Node cannot be written. */
  errors: { message?: string; node?: string } = {};
  /** After it refuses a launch it offers nothing until this time, so that the pod tries elsewhere. */
  backoffUntil = LONG_AGO;
  /** A nonce that a report must echo in `answers` while the host is not live. It changes after each silence. */
  question: SetNumber;
  private silentMs = 0;
  private counter = 0;
  private lastContent?: string;
  /**
   * `heard`: a message had another agent id, which may be this machine with a wiped data folder.
   * `certain`: the current agent has sent a message since, so two machines use the invitation.
   */
  private otherAgent?: 'heard' | 'certain';

  /** All hosts share the counter in `latest`, so one that is forgotten and invited again does not restart at zero. */
  constructor(
    readonly node: string,
    private readonly latest: SetNumber,
    private readonly timeoutMs: number,
  ) {
    this.question = { ...latest };
  }

  get contact(): Contact {
    if (this.report?.state === 'gone') return 'live';
    if (!this.invitation && this.invitationDamaged) return 'unheard';
    if (!this.invitation || this.silentMs >= this.timeoutMs) return 'lost';
    if (this.silentMs >= SILENCE_MS) return 'silent';
    return this.report ? 'live' : 'unheard';
  }

  /** The id of the machine behind this host. After a restart of the relay, it comes from the Node's annotation. */
  get agent(): string | undefined {
    return this.report?.agent ?? this.object?.metadata.annotations?.[NAMES.agentAnnotation];
  }

  /** Another machine has the invitation, and may not take over: that would fail pods that must not run twice. */
  get refusesOtherAgent(): boolean {
    return !!this.otherAgent && this.atMostOnce.size > 0;
  }

  get number(): SetNumber {
    return { epoch: this.latest.epoch, counter: this.counter };
  }

  /** Adds time in which a message could have arrived. True if its contact changed. */
  addSilence(ms: number): boolean {
    const before = this.contact;
    const wasRecent = this.silentMs < SILENCE_MS;
    this.silentMs += ms;
    if (wasRecent && this.silentMs >= SILENCE_MS) this.markOutOfSync();
    return this.contact !== before;
  }

  /** True if the relay must send its set again, which also fetches a report. */
  observeBeat(beat: Beat): boolean {
    // Another machine gets the set too: it names the chosen agent, so that machine stops its pods.
    if (!this.acceptsSender(beat)) return beat.agent !== this.agent;
    // Only a report ends a silence: a host that returns may have lost its tasks.
    if (this.contact !== 'live' || beat.agent !== this.report?.agent) return true;
    this.silentMs = 0;
    return beat.revision !== this.report.revision || !this.isCurrent(beat.applied);
  }

  /** While the host is not live, only a report that answers the latest question is known to be fresh. */
  mayBeStale({ answers }: HostReport): boolean {
    return this.contact !== 'live' && compareSetNumbers(answers, this.question) < 0;
  }

  /** False if the report is a late one, or comes from a second machine with the same invitation. */
  observeReport(sent: HostReport, now: Instant): boolean {
    // A host that has gone never counts as silent or revoked, so that is not believed of one with live tasks.
    const isStillThere =
      sent.state === 'gone' && sent.tasks.some(({ state }) => state !== 'ended' && state !== 'refused');
    const report: HostReport = isStillThere ? { ...sent, state: 'closing' } : sent;
    if (this.mayBeStale(report) || !this.acceptsSender(report)) return false;
    if (report.agent !== this.agent) this.otherAgent = undefined;
    if (report.agent !== this.report?.agent || report.state === 'gone') this.inSync = false;
    this.report = report;
    this.tasks = new Map(report.tasks.map((task) => [task.id, task]));
    this.silentMs = 0;
    this.errors.message = undefined;
    this.inSync ||= this.isCurrent(report.applied);
    for (const { id, namespace, name, state } of report.tasks) {
      if (this.launches.size >= MAX_PODS_A_HOST) break;
      // An earlier relay launched it, and its Binding may still be on its way, or not yet in our watch.
      const isLive = state === 'accepted' || state === 'running';
      if (!isLive || this.inSync || this.launches.has(id) || this.pods.has(podOfTask(id).uid)) continue;
      this.launches.set(id, {
        wanted: { id, namespace, name, requests: {}, ports: [] },
        inherited: true,
        since: now,
        checkAt: now,
      });
    }
    return true;
  }

  observePod(pod: Pod): void {
    const { uid } = pod.metadata;
    if (!this.pods.has(uid)) for (const id of this.launchesOf(uid)) this.launches.delete(id);
    this.pods.set(uid, pod);
  }

  launchesOf(uid: string): string[] {
    return [...this.launches.keys()].filter((id) => podOfTask(id).uid === uid);
  }

  /** Gives a set a new number if it differs from the last one. True if it does. */
  renumber(content: object): boolean {
    const text = JSON.stringify(content);
    if (text === this.lastContent) return false;
    this.lastContent = text;
    this.counter = ++this.latest.counter;
    return true;
  }

  /** Whether a message is from the host's current machine and not outdated. Also tracks `otherAgent`. */
  private acceptsSender({ agent, revision }: Beat): boolean {
    if (this.agent === undefined) return true;
    if (agent === this.agent) {
      this.otherAgent &&= 'certain';
      return this.silentMs >= SILENCE_MS || revision >= (this.report?.revision ?? 0);
    }
    this.otherAgent ??= 'heard';
    // A change of machine fails every pod, so a short silence must not hand the host to a second one.
    const takeoverMs = this.otherAgent === 'certain' ? this.timeoutMs : SILENCE_MS;
    return this.report?.state === 'gone' || (this.silentMs >= takeoverMs && !this.refusesOtherAgent);
  }

  private isCurrent(applied: SetNumber | undefined): boolean {
    return (
      this.lastContent !== undefined &&
      applied?.epoch === this.latest.epoch &&
      applied.counter === this.counter
    );
  }

  private markOutOfSync(): void {
    this.inSync = false;
    this.lastContent = undefined;
    this.question = { ...this.latest };
  }
}
