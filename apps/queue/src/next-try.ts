import type { NextTry } from '@tender/contracts';
import type { PodQueue } from './pod-queue.js';

export function nextTryOf(queue: PodQueue, uid: string, now: number): NextTry | null {
  const entry = queue.get(uid);
  if (!entry) return null;
  const { state, dueAt, failures } = entry;
  return { state, dueInMs: Math.max(Math.ceil(dueAt - now), 0), failures };
}
