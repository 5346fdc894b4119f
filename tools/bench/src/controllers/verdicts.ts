import { medianRatio } from '../runs.js';
import type { ControllerName } from './contenders.js';
import type { Figures, Row } from './race.js';

export type Run = Partial<Record<ControllerName, Figures>>;

export interface Verdict {
  readonly label: string;
  readonly ratio: number;
  readonly met: boolean;
}

export function judge(runs: readonly Run[], rows: readonly Row[]): Verdict[] {
  return rows.flatMap(({ figure, label, judged }) => {
    const ratio = medianRatio(runs, 'kube-controller-manager', figure);
    return judged && ratio !== undefined ? [{ label, ratio, met: ratio <= 1 }] : [];
  });
}
