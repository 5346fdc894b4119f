import { median } from '../statistics.js';
import type { ControllerName } from './contenders.js';
import type { Figures, Row } from './race.js';

export type Run = Partial<Record<ControllerName, Figures>>;

export interface Verdict {
  readonly label: string;
  readonly ratio: number;
  readonly met: boolean;
}

/** Each ratio is taken within one run, because a machine's speed drifts between runs. */
export function judge(runs: readonly Run[], rows: readonly Row[]): Verdict[] {
  return rows.flatMap(({ figure, label, judged }) => {
    const ratio = median(
      runs.map((run) => {
        const [ours, theirs] = [run.tender?.[figure], run['kube-controller-manager']?.[figure]];
        return ours === undefined || !theirs ? undefined : ours / theirs;
      }),
    );
    return judged && ratio !== undefined ? [{ label, ratio, met: ratio <= 1 }] : [];
  });
}
