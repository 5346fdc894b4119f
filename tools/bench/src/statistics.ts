const ascending = (values: readonly number[]) => values.toSorted((a, b) => a - b);

/** By nearest rank, so the result is always a value that was measured. */
export function percentile(values: readonly number[], percent: number): number {
  const value = ascending(values)[Math.max(0, Math.ceil((percent * values.length) / 100) - 1)];
  if (value === undefined) throw new RangeError('a percentile needs at least one value');
  return value;
}

/** Unknown if there are no values, or if any of them is unknown. */
export function median(values: readonly (number | undefined)[]): number | undefined {
  if (!values.every((value) => value !== undefined)) return undefined;
  const sorted = ascending(values);
  const middle = (sorted.length - 1) / 2;
  const [low, high] = [sorted[Math.floor(middle)], sorted[Math.ceil(middle)]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}
