import { msSince, Notifier, now } from '@tender/async';
import { wasAnswered } from '@tender/bus';
import { NAMES, NewerFormatError, presenceOf, vacancyOf } from '@tender/contracts';
import { epochOf, isTransient, messageOf, type Lease, type LeaseRecord } from '@tender/kube';
import type { Instant } from '@tender/time';
import type { ServiceContext } from './service.js';

const POLL_MS = 500;
const PRESENCE_TIMEOUT_MS = 1000;
/** A leader that renews this often without answering is alive, and on another bus. */
const SILENT_RENEWALS = 3;

/** `unknown`: there was no Lease. Either this is the first term ever, or someone deleted it. */
export type Predecessor = 'unknown' | 'stopped-cleanly' | 'may-have-work';

export interface AcquiredLease {
  readonly record: LeaseRecord;
  readonly predecessor: Predecessor;
  /** The epoch before, if this same process held the Lease in it. */
  readonly ownEpochBefore?: number;
  /** When the winning write was sent. */
  readonly at: Instant;
}

/** A leader's record, as we have watched it. Its own `renewTime` is on another clock, so it is not used. */
interface ObservedLeader {
  holder: string;
  version: string;
  changedAt: Instant;
  silentRenewals: number;
  answered: boolean;
}

/** Waits for the Lease. `first` is true if this process has never led. Resolves with nothing on shutdown. */
export async function campaign(
  context: ServiceContext,
  lease: Lease,
  first: boolean,
): Promise<AcquiredLease | undefined> {
  const vacated = new Notifier();
  const over = new AbortController();
  context.bus.subscribe(vacancyOf(context.name), over.signal, () => vacated.notify());
  return pollLease(context, lease, first, vacated).finally(() => over.abort());
}

async function pollLease(
  context: ServiceContext,
  lease: Lease,
  first: boolean,
  vacated: Notifier,
): Promise<AcquiredLease | undefined> {
  const { bus, signal, log } = context;
  // Until the first wait, a refusal is a wrong setting. Later it may be an API server that is starting.
  let starting = first;
  let leader: ObservedLeader | undefined;
  let leaseExisted = !first;
  let lastProblem: string | undefined;
  while (!signal.aborted) {
    try {
      const previous = await lease.read();
      leaseExisted ||= previous !== undefined;
      leader = follow(leader, previous, bus.connected);
      if (!previous || !leader || isGone(leader, previous, context.identity, first)) {
        const at = now();
        const record = await lease.take(previous);
        const clean = previous?.metadata.annotations?.[NAMES.cleanStopAnnotation] === 'true';
        const predecessor = clean ? 'stopped-cleanly' : leaseExisted ? 'may-have-work' : 'unknown';
        const ownEpochBefore =
          previous?.spec?.holderIdentity === context.identity ? epochOf(previous) : undefined;
        if (record) return { record, predecessor, ownEpochBefore, at };
      } else if (!leader.answered) {
        await askPresence(leader, context, lease);
      }
    } catch (error) {
      const problem = `cannot take the Lease ${lease.options.namespace}/${lease.options.name}: ${messageOf(error)}`;
      if (error instanceof NewerFormatError || (starting && !isTransient(error)))
        throw new Error(problem, { cause: error });
      if (problem !== lastProblem) log.warn(problem);
      lastProblem = problem;
    }
    if (first && leader && leader.silentRenewals >= SILENT_RENEWALS && !leader.answered) {
      throw new Error(
        `another Tender with the scheduler name "${context.settings.schedulerName}" is running (${leader.holder}), ` +
          'and it uses another bus. Stop it, join its bus with --nats-url, or choose another --scheduler-name.',
      );
    }
    starting = false;
    await vacated.wait(POLL_MS, signal);
  }
  return undefined;
}

function follow(
  leader: ObservedLeader | undefined,
  record: LeaseRecord | undefined,
  connected: boolean,
): ObservedLeader | undefined {
  const holder = record?.spec?.holderIdentity;
  if (!holder) return undefined;
  const seen = { version: record.metadata.resourceVersion, changedAt: now() };
  if (leader?.holder !== holder) return { holder, ...seen, silentRenewals: 0, answered: false };
  const renewed = leader.version !== seen.version;
  if (record.metadata.annotations?.[NAMES.cutOffAnnotation] === 'true') {
    // The leader has lost NATS. A standby that has NATS ignores its renewals, and so takes over.
    return { ...leader, ...(renewed && !connected && seen), silentRenewals: 0 };
  }
  return renewed ? { ...leader, ...seen, silentRenewals: leader.silentRenewals + 1 } : leader;
}

function isGone(leader: ObservedLeader, record: LeaseRecord, identity: string, first: boolean): boolean {
  const placeOf = (holder: string) => holder.slice(0, holder.lastIndexOf('/'));
  // An earlier run with the same data folder is dead, so there is no need to wait. Safety never rests on this.
  if (leader.holder === identity || (first && placeOf(leader.holder) === placeOf(identity))) return true;
  return msSince(leader.changedAt) > (record.spec?.leaseDurationSeconds ?? 0) * 1000;
}

async function askPresence(
  leader: ObservedLeader,
  { bus, name, log, setPhase }: ServiceContext,
  lease: Lease,
): Promise<void> {
  // While our own connection is down, a missing answer says nothing about the leader.
  if (!bus.connected) leader.silentRenewals = 0;
  leader.answered = await bus.request(presenceOf(name), {}, { timeoutMs: PRESENCE_TIMEOUT_MS }).then(
    ({ holder }) => holder === leader.holder,
    // An unreadable answer, as from another release, still shows that the leader is on this bus.
    wasAnswered,
  );
  if (leader.answered) {
    log.info(`standing by for ${leader.holder}`);
    setPhase('standby');
  } else if (msSince(leader.changedAt) < POLL_MS && leader.silentRenewals === 0) {
    log.info(
      `${leader.holder} holds the Lease ${lease.options.name} and does not answer; waiting for it to run out`,
    );
  }
}
