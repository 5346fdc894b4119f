import type { KubeObject } from '@tender/kube-model';
import type { KubeClient, Query } from './client.js';

const PAGE_SIZE = 500;

interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

/** A consistent list, page by page. It throws 410 if the continue token expires. */
export async function* listPages<T extends KubeObject>(
  kube: KubeClient,
  path: string,
  { query, signal }: { query?: Query; signal?: AbortSignal } = {},
): AsyncGenerator<Page<T>> {
  let token: string | undefined;
  do {
    const page: Page<T> = await kube.get(path, {
      query: { ...query, limit: PAGE_SIZE, continue: token },
      signal,
    });
    yield page;
    token = page.metadata.continue;
  } while (token);
}

export async function listAll<T extends KubeObject>(
  kube: KubeClient,
  path: string,
  query?: Query,
): Promise<T[]> {
  const pages = await Array.fromAsync(listPages<T>(kube, path, { query }));
  return pages.flatMap((page) => page.items);
}
