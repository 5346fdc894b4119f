import { Notifier } from '@tender/async';
import { wasAnswered } from '@tender/bus';
import { NAMES, presenceOf, vacancyOf } from '@tender/contracts';
import { isTransient, LeaseFormatError, messageOf, type Lease, type LeaseRecord } from '@tender/kube';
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
  /** When the winning write was sent, on the monotonic clock. */
  readonly at: number;
}

/** A leader's record, as we have watched it. Its own `renewTime` is on another clock, so it is not used. */
interface Rival {
  holder: string;
  version: string;
  changedAt: number;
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
  let rival: Rival | undefined;
  let leaseExisted = !first;
  let lastProblem: string | undefined;
  while (!signal.aborted) {
    try {
      const previous = await lease.read();
      leaseExisted ||= previous !== undefined;
      rival = follow(rival, previous, bus.connected);
      if (!previous || !rival || isGone(rival, previous, context.identity, first)) {
        const at = performance.now();
        const record = await lease.take(previous);
        const clean = previous?.metadata.annotations?.[NAMES.cleanStopAnnotation] === 'true';
        const predecessor = clean ? 'stopped-cleanly' : leaseExisted ? 'may-have-work' : 'unknown';
        if (record) return { record, predecessor, at };
      } else if (!rival.answered) {
        await lookFor(rival, context, lease);
      }
    } catch (error) {
      const problem = `cannot take the Lease ${lease.options.namespace}/${lease.options.name}: ${messageOf(error)}`;
      if (error instanceof LeaseFormatError || (starting && !isTransient(error)))
        throw new Error(problem, { cause: error });
      if (problem !== lastProblem) log.warn(problem);
      lastProblem = problem;
    }
    if (first && rival && rival.silentRenewals >= SILENT_RENEWALS && !rival.answered) {
      throw new Error(
        `another Tender with the scheduler name "${context.settings.schedulerName}" is running (${rival.holder}), ` +
          'and it uses another bus. Stop it, join its bus with --nats-url, or choose another --scheduler-name.',
      );
    }
    starting = false;
    await vacated.wait(POLL_MS, signal);
  }
  return undefined;
}

function follow(
  rival: Rival | undefined,
  record: LeaseRecord | undefined,
  connected: boolean,
): Rival | undefined {
  const holder = record?.spec?.holderIdentity;
  if (!holder) return undefined;
  const seen = { version: record.metadata.resourceVersion, changedAt: performance.now() };
  if (rival?.holder !== holder) return { holder, ...seen, silentRenewals: 0, answered: false };
  const renewed = rival.version !== seen.version;
  if (record.metadata.annotations?.[NAMES.cutOffAnnotation] === 'true') {
    // A leader without its bus cannot answer, and its renewals keep the Lease only from those who have none either.
    return { ...rival, ...(renewed && !connected && seen), silentRenewals: 0 };
  }
  return renewed ? { ...rival, ...seen, silentRenewals: rival.silentRenewals + 1 } : rival;
}

function isGone(rival: Rival, record: LeaseRecord, identity: string, first: boolean): boolean {
  const placeOf = (holder: string) => holder.slice(0, holder.lastIndexOf('/'));
  // An earlier run in our own place is dead, so there is no need to wait. Safety never rests on this.
  if (rival.holder === identity || (first && placeOf(rival.holder) === placeOf(identity))) return true;
  return performance.now() - rival.changedAt > (record.spec?.leaseDurationSeconds ?? 0) * 1000;
}

async function lookFor(
  rival: Rival,
  { bus, name, log, setPhase }: ServiceContext,
  lease: Lease,
): Promise<void> {
  // Silence says nothing while our own connection is down.
  if (!bus.connected) rival.silentRenewals = 0;
  rival.answered = await bus.request(presenceOf(name), {}, { timeoutMs: PRESENCE_TIMEOUT_MS }).then(
    ({ holder }) => holder === rival.holder,
    // A leader of another release that cannot be understood is on this bus all the same.
    wasAnswered,
  );
  if (rival.answered) {
    log.info(`standing by for ${rival.holder}`);
    setPhase('standby');
  } else if (performance.now() - rival.changedAt < POLL_MS && rival.silentRenewals === 0) {
    log.info(
      `${rival.holder} holds the Lease ${lease.options.name} and does not answer; waiting for it to run out`,
    );
  }
}
