/** Of each kind of record, the newest this many are kept. */
export const KEPT = 20_000;

export function keep<T>(records: T[], record: T): void {
  if (records.push(record) > KEPT) records.shift();
}
