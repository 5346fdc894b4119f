import { median } from './statistics.js';

/** The figures of those contenders that took part in one run. */
export type RunOf<Name extends string, Figure extends string> = Partial<
  Record<Name, Partial<Readonly<Record<Figure, number>>>>
>;

/** The order rotates, so that no contender always meets the coldest or the hottest machine. */
export function orderInRun<T>(contenders: readonly T[], run: number): T[] {
  const first = run % contenders.length;
  return [...contenders.slice(first), ...contenders.slice(0, first)];
}

/** Tender's figure over the peer's. Each ratio is taken within one run, because a machine's speed drifts between runs. */
export function medianRatio<Peer extends string, Figure extends string>(
  runs: readonly NoInfer<RunOf<'tender' | Peer, Figure>>[],
  peer: Peer,
  figure: Figure,
): number | undefined {
  return median(
    // The last run of an interrupted series may lack a contender.
    runs
      .filter((run) => run.tender && run[peer])
      .map((run) => {
        const [ours, theirs] = [run.tender?.[figure], run[peer]?.[figure]];
        return ours === undefined || !theirs ? undefined : ours / theirs;
      }),
  );
}
