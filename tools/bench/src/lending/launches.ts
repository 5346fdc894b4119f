const METRIC = 'tender_relay_launch_seconds';

/** A histogram knows only the bucket. The estimate is interpolated within it, as Prometheus does. */
export interface BucketedTime {
  readonly estimateMs: number;
  readonly aboveMs: number;
  readonly atMostMs: number;
}

/** Reads the relay's histogram of launches from the text of its /metrics. The times are of accepted ones. */
export function readLaunches(metrics: string) {
  const series = (suffix: string, outcome: string) =>
    metrics
      .split('\n')
      .filter((line) => line.startsWith(`${METRIC}_${suffix}{`) && line.includes(`outcome="${outcome}"`))
      .map((line) => ({
        atMostMs: Number(/\ble="([\d.]+)"/.exec(line)?.[1] ?? Infinity) * 1000,
        value: Number(line.split('} ')[1]),
      }));
  const total = (suffix: string, outcome: string) => series(suffix, outcome)[0]?.value ?? 0;
  const accepted = total('count', 'accepted');
  const buckets = series('bucket', 'accepted');

  const percentile = (percent: number): BucketedTime => {
    const rank = (accepted * percent) / 100;
    const index = buckets.findIndex(({ value }) => value >= rank);
    const [below = { atMostMs: 0, value: 0 }, bucket] = [buckets[index - 1], buckets[index]];
    if (!bucket) throw new Error(`the relay's ${METRIC} shows no accepted launch`);
    const share = (rank - below.value) / (bucket.value - below.value);
    const [aboveMs, { atMostMs }] = [below.atMostMs, bucket];
    return { estimateMs: aboveMs + share * (atMostMs - aboveMs), aboveMs, atMostMs };
  };
  return {
    accepted,
    refused: total('count', 'refused'),
    p50: percentile(50),
    p99: percentile(99),
    meanMs: (total('sum', 'accepted') * 1000) / accepted,
  };
}
