import { msSince, now, sleep } from '@tender/async';
import { AuthorizationError, Bus } from '@tender/bus';
import type { Invitation } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Instant } from '@tender/time';

const RETRY_MS = 1000;

export interface ConnectionOptions {
  readonly invitation: Invitation;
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
  const { invitation, log, signal, onConnect } = options;
  const { url, ca, jwt, seed } = invitation.nats;
  const { schedulerName, node } = invitation;
  const failures = new FailureReporter(options);
  while (!signal.aborted) {
    let bus: Bus;
    try {
      const user = { jwt, seed };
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
    signal.addEventListener('abort', () => void bus.close());
    failures.clear();
    onConnect(bus);
    for await (const status of bus.connection.status()) {
      if (status.type === 'error') failures.note(status.error);
      if (status.type !== 'reconnect') continue;
      failures.clear();
      onConnect(bus);
    }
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

  note(error: unknown): void {
    const { invitation, log, onRejected, onRetry, refusalGraceMs, signal } = this.options;
    if (signal.aborted) return;
    const message = messageOf(error);
    const ours = `the invitation for ${invitation.node}`;
    if (/user authentication expired/i.test(message)) return onRejected(`${ours} has expired`);
    if (/authentication revoked/i.test(message)) return onRejected(`${ours} was revoked`);
    let line = `cannot use NATS at ${invitation.nats.url}: ${message}`;
    if (error instanceof AuthorizationError && !/timeout/i.test(message)) {
      line = `NATS refuses ${ours}: it was revoked or replaced, has expired, or is for another Tender`;
      this.refusedAt ??= now();
      if (msSince(this.refusedAt) >= refusalGraceMs()) return onRejected(line);
    }
    if (line !== this.lastWarning) log.warn(`${line}; trying again`);
    this.lastWarning = line;
    onRetry(line);
  }
}
