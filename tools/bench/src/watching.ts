import { waitUntil } from '@tender/async';
import { Reflector, type KubeClient, type ReflectorOptions } from '@tender/kube';
import type { KubeObject } from '@tender/kube-model';
import { createLogger } from '@tender/service';
import { PODS_PATH } from './objects.js';

export const STALL_MS = 120_000;
const log = createLogger('error');
const ignore = () => undefined;

/** The server filters the watch, so every contender costs it one message a pod. */
export const BOUND_PODS = { path: PODS_PATH, query: { fieldSelector: 'spec.nodeName!=' } };

/** Follows a collection until the signal aborts, and resolves once it is listed. */
export function follow<T extends KubeObject>(
  kube: KubeClient,
  options: Partial<ReflectorOptions<T>> & Pick<ReflectorOptions<T>, 'path' | 'signal'>,
): Promise<void> {
  return new Reflector<T>(kube, { log, upsert: ignore, remove: ignore, ...options }).synced;
}

/** It waits for as long as the count goes on reaching new heights. */
export async function untilCount(count: () => number, goal: number, what: string, signal: AbortSignal) {
  for (let most = count(); most < goal; most = Math.max(most, count())) {
    const rose = await waitUntil(() => signal.aborted || count() > most, STALL_MS);
    signal.throwIfAborted();
    if (!rose) throw new Error(`only ${most} of ${goal} ${what}, and no more came in ${STALL_MS / 1000} s`);
  }
}
