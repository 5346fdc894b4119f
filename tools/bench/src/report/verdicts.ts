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

/** How Tender did. What the runs cannot tell is left out. */
export function judge(runs: readonly Run[], pods: number, { targets }: Workload) {
  const target = (bound: Target['bound'], limit?: number) => (limit ? { bound, limit } : undefined);
  const compare = (name: string, figure: keyof Figures, target?: Target): Ratio[] => {
    const ratio = medianRatio(runs, 'kube-scheduler', figure);
    if (ratio === undefined) return [];
    return [{ name, ratio, target: target && { ...target, met: meets(ratio, target) } }];
  };
  const tenders = runs.flatMap((run) => run.tender ?? []);
  const shareOfCeiling = medianRatio(runs, 'ceiling', 'podsPerSecond');
  return {
    ratios: [
      ...compare('rate', 'podsPerSecond', target('at least', targets?.rate)),
      ...compare('idle p50', 'idleP50Ms', target('at most', targets?.idleP50)),
      ...compare('create-to-bound p99', 'p99Ms', target('at most', targets?.p99)),
      ...compare('memory', 'peakMemoryMiB', target('at most', targets?.memory)),
      ...compare('rate, events included', 'podsPerSecondWithEvents'),
      ...compare('CPU a pod', 'cpuMsPerPod'),
      ...compare('idle p99', 'idleP99Ms'),
    ],
    rateOverBaseline: medianRatio(runs, 'baseline', 'podsPerSecond'),
    everyEventWritten: tenders.length > 0 ? tenders.every((run) => run.scheduledEvents === pods) : undefined,
    shareOfCeiling,
    ceilingTarget: shareOfCeiling === undefined ? undefined : targets?.ceiling,
    ceilingTargetMet:
      shareOfCeiling === undefined || !targets?.ceiling ? undefined : shareOfCeiling >= targets.ceiling,
    // No median here: one bad run is enough.
    placementsSound: runs.flatMap((run) => Object.values(run)).every(isSound),
  };
}

export type Verdicts = ReturnType<typeof judge>;

function meets(ratio: number, { bound, limit }: Target): boolean {
  return bound === 'at least' ? ratio >= limit : ratio <= limit;
}
