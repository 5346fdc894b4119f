import { Readable } from 'node:stream';
import { messageOf } from '@tender/kube';

/** The limit for one namespace. */
const REQUESTS_AT_ONCE = 4;

/** Like `map`, with a few under way at a time. */
export function mapConcurrently<T, R>(items: readonly T[], act: (item: T) => Promise<R>): Promise<R[]> {
  return Readable.from(items)
    .map((item: T) => act(item), { concurrency: REQUESTS_AT_ONCE })
    .toArray() as Promise<R[]>;
}

/** Acts on every item, whichever fail, and then throws the first failure. */
export async function tryEach<T>(items: readonly T[], act: (item: T) => Promise<unknown>): Promise<void> {
  const results = await mapConcurrently(items, (item) => act(item).then(() => [], messageOf));
  const [failure] = results.flat();
  if (failure !== undefined) throw new Error(failure);
}
