import { MAX_TRIES_ASKED, NEXT_TRIES, type Call, type Listing, type NextTry } from '@tender/contracts';
import { readPages, type Asker } from '@tender/report';

/** A way to a running Tender. */
export interface Line extends Pick<Asker, 'ask'> {
  close(): Promise<void>;
}

/** Asks for whole lists, over any line. */
export class TenderClient implements Asker {
  private queueIsSilent = false;

  constructor(private readonly line: Line) {}

  ask<Message, Reply>(call: Call<Message, Reply>, message: Message): Promise<Reply> {
    return this.line.ask(call, message);
  }

  list<Query, Item>(listing: Listing<Query, Item>, query: Query, enough?: number): Promise<Item[]> {
    return readPages(this, listing, query, enough);
  }

  /** One for each pod, or nothing if the queue does not answer. The ledger's answer is worth having alone. */
  async nextTries(uids: readonly string[]): Promise<(NextTry | null)[] | undefined> {
    if (this.queueIsSilent) return undefined;
    const tries: (NextTry | null)[] = [];
    try {
      for (let at = 0; at < uids.length; at += MAX_TRIES_ASKED) {
        const message = { uids: uids.slice(at, at + MAX_TRIES_ASKED) };
        tries.push(...(await this.ask(NEXT_TRIES, message)).tries);
      }
      return tries;
    } catch {
      this.queueIsSilent = true;
      return undefined;
    }
  }
}
