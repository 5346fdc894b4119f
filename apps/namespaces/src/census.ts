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
 * Tells which kinds have no object in any namespace, as is true of most, with one request for each kind. That holds
 * for good for a namespace that had stopped admitting creates before the census was made.
 */
export class Census {
  private readonly answers = new Map<Kind, Promise<boolean>>();

  constructor(
    private readonly kube: KubeClient,
    private readonly signal: AbortSignal,
  ) {}

  /** After an error the answer is no, so each namespace looks for itself. */
  isUnused(kind: Kind): Promise<boolean> {
    const answer =
      this.answers.get(kind) ??
      isEmpty(this.kube, rootOf(kind) + path`/${kind.resource}`, this.signal).catch(() => false);
    this.answers.set(kind, answer);
    return answer;
  }
}
