import type { ContenderName } from '../contenders/contender.js';
import { isSound } from '../measure/audit.js';
import type { Figures } from '../measure/figures.js';
import { medianRatio } from '../runs.js';
import type { Workload } from '../workloads.js';

export type Run = Partial<Record<ContenderName, Figures>>;

export interface Target {
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

export interface Ratio {
  readonly name: string;
  readonly ratio: number;
  readonly target?: Target & { readonly met: boolean };
}

const P50_TARGET: Target = { bound: 'at most', limit: 1.5 };
const MEMORY_TARGET: Target = { bound: 'at most', limit: 2.5 };
export const CEILING_TARGET = 0.6;

/** How Tender did. What the runs cannot tell is left out. */
export function judge(runs: readonly Run[], pods: number, { rateTarget, isBaseline }: Workload) {
  const compare = (name: string, figure: keyof Figures, target?: Target): Ratio[] => {
    const ratio = medianRatio(runs, 'kube-scheduler', figure);
    if (ratio === undefined) return [];
    return [{ name, ratio, target: target && { ...target, met: meets(ratio, target) } }];
  };
  const tenders = runs.flatMap((run) => run.tender ?? []);
  const shareOfCeiling = medianRatio(runs, 'ceiling', 'podsPerSecond');
  return {
    ratios: [
      ...compare('rate', 'podsPerSecond', rateTarget ? { bound: 'at least', limit: rateTarget } : undefined),
      ...compare('idle p50', 'idleP50Ms', P50_TARGET),
      ...compare('memory', 'peakMemoryMiB', isBaseline ? MEMORY_TARGET : undefined),
      ...compare('rate, events included', 'podsPerSecondWithEvents'),
      ...compare('CPU a pod', 'cpuMsPerPod'),
      ...compare('idle p99', 'idleP99Ms'),
    ],
    rateOverBaseline: medianRatio(runs, 'baseline', 'podsPerSecond'),
    everyEventWritten: tenders.length > 0 ? tenders.every((run) => run.scheduledEvents === pods) : undefined,
    shareOfCeiling,
    ceilingTargetMet: shareOfCeiling === undefined ? undefined : shareOfCeiling >= CEILING_TARGET,
    // No median here: one bad run is enough.
    placementsSound: runs.flatMap((run) => Object.values(run)).every(isSound),
  };
}

export type Verdicts = ReturnType<typeof judge>;

function meets(ratio: number, { bound, limit }: Target): boolean {
  return bound === 'at least' ? ratio >= limit : ratio <= limit;
}
