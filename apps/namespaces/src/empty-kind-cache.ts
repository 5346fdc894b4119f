import { path, type KubeClient } from '@tender/kube';
import { rootOf, type Kind } from './kinds.js';

/** Whether a collection is empty, at the cost of one object at most. */
export async function isEmpty(kube: KubeClient, collection: string, signal: AbortSignal): Promise<boolean> {
  const page = await kube.get<{ items: unknown[] | null; metadata?: { continue?: string } }>(collection, {
    query: { limit: 1 },
    signal,
  });
  return !page.items?.length && !page.metadata?.continue;
}

/**
 * Caches which kinds have no objects in any namespace (most kinds), at one request a kind. The answer stays
 * true for any namespace that had stopped admitting creates before this cache was created.
 */
export class EmptyKindCache {
  private readonly answers = new Map<Kind, Promise<boolean>>();

  constructor(
    private readonly kube: KubeClient,
    private readonly signal: AbortSignal,
  ) {}

  /** False after an error, so that each namespace lists the kind itself. */
  isUnused(kind: Kind): Promise<boolean> {
    const answer =
      this.answers.get(kind) ??
      isEmpty(this.kube, rootOf(kind) + path`/${kind.resource}`, this.signal).catch(() => false);
    this.answers.set(kind, answer);
    return answer;
  }
}
