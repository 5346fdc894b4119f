import type { Span } from '@opentelemetry/api';
import type { ClaimStream } from '@tender/bus';
import type { Order } from '@tender/contracts';
import { messageOf, pause, retryDelayMs } from '@tender/kube';
import type { Logger } from '@tender/service';

const CHECK_INTERVAL_MS = 1000;

/** Gets orders into the stream of one epoch, however long it takes. */
export class Outbox {
  private sent = 0;

  constructor(
    private readonly stream: ClaimStream,
    private readonly epoch: number,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
  ) {}

  /** An append that timed out may have landed, so its room stays debited and it is sent again. */
  async send(order: Order, span?: Span): Promise<void> {
    const id = `${this.epoch}.${this.sent++}`;
    for (let failures = 1; !this.signal.aborted; failures++) {
      try {
        return await this.stream.append(this.epoch, id, order, span);
      } catch (error) {
        if (failures === 1)
          this.log.warn(`could not append to the stream of claims; trying again: ${messageOf(error)}`);
        await pause(retryDelayMs(error, failures), this.signal);
      }
    }
  }

  /** Resolves if the stream is found missing or taken over, or when the signal aborts. */
  async streamLost(): Promise<void> {
    while (!this.signal.aborted) {
      await pause(CHECK_INTERVAL_MS, this.signal);
      // No answer is not a missing stream: NATS may come back with it.
      const epoch = await this.stream.epoch().catch(() => this.epoch);
      if (epoch === this.epoch || this.signal.aborted) continue;
      this.log.warn('the stream of claims has gone; recovering again');
      return;
    }
  }
}
