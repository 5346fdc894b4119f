import { addAbortListener } from 'node:events';
import { msSince, now, sleep } from '@tender/async';
import { AuthorizationError, Bus } from '@tender/bus';
import type { Invitation } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Instant } from '@tender/time';

const RETRY_MS = 1000;
const RENEWAL_POLL_MS = 250;

export interface ConnectionOptions {
  readonly invitation: Invitation;
  /** Gives the invitation with its latest credential. With this, no refusal is final. */
  readonly renewed?: () => Invitation;
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** How long NATS may refuse the credential without saying why, as while it is being set up again. */
  readonly refusalGraceMs: () => number;
  /** Also after each reconnection, then with the same bus. */
  readonly onConnect: (bus: Bus) => void;
  /** The credential will not work again. */
  readonly onRejected: (why: string) => void;
  /** Any other failure, after which it tries again. */
  readonly onRetry: (why: string) => void;
}

/** Keeps the host connected until the signal aborts. */
export async function keepConnected(options: ConnectionOptions): Promise<void> {
  const { invitation, log, signal, onConnect, renewed } = options;
  const { url, ca } = invitation.nats;
  const latest = () => (renewed?.() ?? invitation).nats;
  const user = {
    get jwt() {
      return latest().jwt;
    },
    get seed() {
      return latest().seed;
    },
  };
  const awaitsRenewal = () => !!renewed && Date.parse(renewed().expiresAt) <= Date.now();
  const { schedulerName, node } = invitation;
  const failures = new FailureReporter(options);
  while (!signal.aborted) {
    if (awaitsRenewal()) {
      failures.warn('the NATS credential has expired; waiting for the next');
      await sleep(RENEWAL_POLL_MS, signal);
      continue;
    }
    let bus: Bus;
    try {
      bus = await Bus.connect({
        url,
        ca,
        user,
        schedulerName,
        host: node,
        clientName: `executor ${node}`,
        log,
      });
    } catch (error) {
      failures.note(error);
      // Hosts that failed together must not all come back at once.
      await sleep(RETRY_MS * (0.5 + Math.random()), signal);
      continue;
    }
    if (signal.aborted) return bus.close();
    const closeOnAbort = addAbortListener(signal, () => void bus.close());
    failures.clear();
    onConnect(bus);
    for await (const status of bus.connection.status()) {
      if (status.type === 'error') failures.note(status.error);
      // The client would try the expired one four times a second, for as long as Tender is away.
      if (status.type === 'reconnecting' && awaitsRenewal()) await bus.close();
      if (status.type !== 'reconnect') continue;
      failures.clear();
      onConnect(bus);
    }
    closeOnAbort[Symbol.dispose]();
  }
}

/** Logs each kind of failure once, and tells a rejected credential from an unreachable server. */
class FailureReporter {
  private lastWarning: string | undefined;
  private refusedAt: Instant | undefined;

  constructor(private readonly options: ConnectionOptions) {}

  clear(): void {
    this.lastWarning = this.refusedAt = undefined;
  }

  warn(line: string): void {
    if (line !== this.lastWarning) this.options.log.warn(line);
    this.lastWarning = line;
  }

  note(error: unknown): void {
    const { invitation, renewed, onRejected, onRetry, refusalGraceMs, signal } = this.options;
    if (signal.aborted) return;
    const message = messageOf(error);
    const ours = `the invitation for ${invitation.node}`;
    // NATS ends a connection when the credential that opened it expires. The client then opens one with the latest.
    if (/user authentication expired/i.test(message))
      return renewed ? undefined : onRejected(`${ours} has expired`);
    if (!renewed && /authentication revoked/i.test(message)) return onRejected(`${ours} was revoked`);
    let line = `cannot use NATS at ${invitation.nats.url}: ${message}`;
    if (error instanceof AuthorizationError && !/timeout/i.test(message)) {
      line = `NATS refuses ${ours}: it was revoked or replaced, has expired, or is for another Tender`;
      this.refusedAt ??= now();
      if (!renewed && msSince(this.refusedAt) >= refusalGraceMs()) return onRejected(line);
    }
    this.warn(`${line}; trying again`);
    onRetry(line);
  }
}
