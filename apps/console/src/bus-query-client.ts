import { wasAnswered, type Bus } from '@tender/bus';
import { NEXT_TRIES, type Call, type Listing } from '@tender/contracts';
import { readPages, type QueryClient } from '@tender/report';

const LEDGER_TIMEOUT_MS = 5000;
const QUEUE_TIMEOUT_MS = 1000;

/** Queries the services. Its errors are for a viewer, and so do not reveal the NATS address. */
export class BusQueryClient implements QueryClient {
  constructor(
    private readonly bus: Bus,
    private readonly signal: AbortSignal,
  ) {}

  async ask<Message, Reply>(call: Call<Message, Reply>, message: Message): Promise<Reply> {
    if (!this.bus.connected) throw new Error('The console has lost its connection to NATS');
    try {
      return await this.bus.request(call, message, { timeoutMs: LEDGER_TIMEOUT_MS, signal: this.signal });
    } catch (error) {
      if (wasAnswered(error)) throw error;
      const { schedulerName } = this.bus.options;
      const silence = `The offers service of "${schedulerName}" does not answer: it has stopped, or is recovering`;
      throw new Error(silence, { cause: error });
    }
  }

  list<Query, Item>(listing: Listing<Query, Item>, query: Query, enough?: number): Promise<Item[]> {
    return readPages(this, listing, query, enough);
  }

  nextTries(uids: readonly string[]) {
    return this.bus.request(NEXT_TRIES, { uids: [...uids] }, { timeoutMs: QUEUE_TIMEOUT_MS }).then(
      ({ tries }) => tries,
      () => undefined,
    );
  }
}
