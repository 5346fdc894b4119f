import { AuthorizationError, BadMessageError, Bus, RefusedError, type BusAddress } from '@tender/bus';
import {
  MAX_TRIES_ASKED,
  NEXT_TRIES,
  presenceOf,
  type Call,
  type Listing,
  type NextTry,
} from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { createLogger } from '@tender/service';

/** A service that is not there is noticed at once. These bound one that is there and silent. */
const LEDGER_TIMEOUT_MS = 5000;
const SIDE_TIMEOUT_MS = 1000;

/** Asks a running Tender, and turns its silences into plain words. */
export class TenderClient {
  private queueIsSilent = false;

  private constructor(private readonly bus: Bus) {}

  static async connect(address: BusAddress, schedulerName: string): Promise<TenderClient> {
    try {
      const options = { ...address, schedulerName, clientName: 'tender-cli', log: createLogger('error') };
      return new TenderClient(await Bus.connect(options));
    } catch (error) {
      const fault =
        error instanceof AuthorizationError
          ? `NATS at ${address.url} refused the token`
          : `Tender is not running: cannot reach NATS at ${address.url} (${messageOf(error)})`;
      throw new Error(fault, { cause: error });
    }
  }

  async ask<Message, Reply>(call: Call<Message, Reply>, message: Message): Promise<Reply> {
    try {
      return await this.bus.request(call, message, { timeoutMs: LEDGER_TIMEOUT_MS });
    } catch (error) {
      if (error instanceof RefusedError || error instanceof BadMessageError) throw error;
      throw new Error(await this.explainSilence(error), { cause: error });
    }
  }

  /** Reads page after page, and stops early once it has `enough`. */
  async list<Query, Item>(listing: Listing<Query, Item>, query: Query, enough = Infinity): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.ask(listing, { query, cursor });
      items.push(...page.items);
      cursor = page.cursor;
    } while (cursor && items.length < enough);
    return items;
  }

  /** One for each pod, or nothing if the queue does not answer. The ledger's answer is worth having alone. */
  async nextTries(uids: readonly string[]): Promise<(NextTry | null)[] | undefined> {
    if (this.queueIsSilent) return undefined;
    const tries: (NextTry | null)[] = [];
    try {
      for (let at = 0; at < uids.length; at += MAX_TRIES_ASKED) {
        const message = { uids: uids.slice(at, at + MAX_TRIES_ASKED) };
        tries.push(...(await this.bus.request(NEXT_TRIES, message, { timeoutMs: SIDE_TIMEOUT_MS })).tries);
      }
      return tries;
    } catch {
      this.queueIsSilent = true;
      return undefined;
    }
  }

  close(): Promise<void> {
    return this.bus.close();
  }

  /** A leader tells of its presence from the start of its term, but takes questions only once recovered. */
  private async explainSilence(error: unknown): Promise<string> {
    if (error instanceof Error && error.name === 'TimeoutError')
      return `Tender's offers service did not answer within ${LEDGER_TIMEOUT_MS / 1000} s`;
    const { schedulerName, url } = this.bus.options;
    return this.bus.request(presenceOf('offers'), {}, { timeoutMs: SIDE_TIMEOUT_MS }).then(
      () => 'Tender is still recovering, or is stopping; try again in a moment',
      () => `Tender is not running: no offers service leads for the scheduler "${schedulerName}" at ${url}`,
    );
  }
}
