import { createInterface } from 'node:readline';
import { sleep } from '@tender/async';
import { listPages, type KubeClient } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import type { Audit } from './audit.js';

export const PODS_PATH = '/api/v1/namespaces/default/pods';
const RETRY_MS = 100;

/** Feeds the audit. It has a watch of its own, so that a fault in Tender's reflector cannot blind it too. */
export class Witness {
  /** While this is false no pod may be deleted, or an overcommit could come and go unseen. */
  watching = false;

  constructor(
    private readonly kube: KubeClient,
    private readonly audit: Audit,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    while (!this.signal.aborted) {
      await this.listAndWatch().catch(() => undefined);
      this.watching = false;
      await sleep(RETRY_MS, this.signal);
    }
  }

  private async listAndWatch(): Promise<void> {
    const { kube, audit, signal } = this;
    const all = await Array.fromAsync(listPages<Pod>(kube, PODS_PATH, { signal }));
    const pages = all.at(-1)?.startsOver ? all.slice(-1) : all;
    audit.observeList(
      pages.flatMap(({ items }) => items),
      performance.now(),
    );
    const query = { watch: true, resourceVersion: pages[0]?.metadata.resourceVersion };
    const { body: input } = await kube.stream(PODS_PATH, { query, signal });
    this.watching = true;
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: Pod };
      if (type === 'ERROR') return void input.destroy();
      if (type === 'DELETED') audit.remove(object.metadata.name);
      else audit.observe(object, performance.now());
    }
  }
}
