/** Acts on the items in order, with at most `concurrency` under way. The first failure ends it. */
export async function inParallel<T>(
  items: Iterable<T>,
  concurrency: number,
  act: (item: T, index: number) => Promise<unknown>,
): Promise<void> {
  // The workers share one iterator, so each item goes to exactly one of them.
  const entries = Iterator.from(items).map((item, index) => ({ item, index }));
  const work = async () => {
    for (const { item, index } of entries) await act(item, index);
  };
  await Promise.all(Array.from({ length: concurrency }, work));
}
