import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '@tender/bus';
import { BODY } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { TaskTable } from '../tasks/task-table.js';

const MAX_AT_ONCE = 4;
const CHUNK_TIMEOUT_MS = 10_000;
const RETRY_MS = 1000;

interface Wanted {
  readonly id: string;
  readonly hash: string;
}

/** Fetches the bodies that the table lacks. */
export class BodyFetcher {
  /** Bodies being fetched, or waiting to retry after a failure. Only the former count against MAX_AT_ONCE. */
  private readonly busy = new Set<string>();
  private active = 0;

  constructor(
    private readonly bus: Bus,
    private readonly table: TaskTable,
    private readonly options: { onBody: () => void; log: Logger; signal: AbortSignal },
  ) {}

  fetchMissing(): void {
    if (!this.bus.connected || this.options.signal.aborted) return;
    for (const wanted of this.table.missingBodies()) {
      const key = `${wanted.id} ${wanted.hash}`;
      if (this.active >= MAX_AT_ONCE || this.busy.has(key)) continue;
      this.busy.add(key);
      void this.fetch(wanted).then(() => {
        this.busy.delete(key);
        this.fetchMissing();
      });
    }
  }

  private async fetch(wanted: Wanted): Promise<void> {
    const askedAt = Date.now();
    this.active++;
    try {
      const json = await this.download(wanted).finally(() => this.active--);
      this.table.takeBody(wanted, json, askedAt, Date.now());
      this.options.onBody();
    } catch (error) {
      this.options.log.debug({ task: wanted.id }, `could not fetch a pod; trying again: ${messageOf(error)}`);
      this.fetchMissing();
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  private async download(wanted: Wanted): Promise<string> {
    const chunks: Buffer[] = [];
    for (let offset = 0; ;) {
      const { data, total } = await this.bus.request(
        BODY,
        { ...wanted, offset },
        { timeoutMs: CHUNK_TIMEOUT_MS },
      );
      const chunk = Buffer.from(data, 'base64');
      chunks.push(chunk);
      offset += chunk.length;
      if (offset >= total) return Buffer.concat(chunks).toString();
      if (chunk.length === 0) throw new Error('the relay sent an empty chunk');
    }
  }
}
