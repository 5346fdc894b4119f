import { MAX_LISTED } from '@tender/contracts';

/** As many entries as a view may hold. */
export function firstEntries<T>(entries: readonly (readonly [string, T])[]): Record<string, T> {
  return Object.fromEntries(entries.slice(0, MAX_LISTED));
}
