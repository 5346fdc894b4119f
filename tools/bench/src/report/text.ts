import { CONTENDER_NAMES } from '../contenders/contender.js';
import type { Figures } from '../measure/figures.js';
import { median } from '../statistics.js';
import type { Size } from '../workloads.js';
import { formatMachine, type Machine } from './machine.js';
import { type Ratio, type Run, type Verdicts } from './verdicts.js';

export interface WorkloadResult {
  readonly workload: string;
  readonly size: Size;
  readonly runs: readonly Run[];
  readonly verdicts: Verdicts;
}

export interface Report {
  readonly machine: Machine;
  readonly size: Size;
  readonly results: readonly WorkloadResult[];
}

const LABEL_WIDTH = 34;
const COLUMN_WIDTH = 16;

const ROWS: readonly [label: string, figure: keyof Figures, decimals: number][] = [
  ['pods/s', 'podsPerSecond', 0],
  ['pods/s, events included', 'podsPerSecondWithEvents', 0],
  ['last pod bound (s)', 'drainSeconds', 2],
  ['last event written (s)', 'lastEventSeconds', 2],
  ['Scheduled events', 'scheduledEvents', 0],
  ['CPU a pod, events included (ms)', 'cpuMsPerPod', 2],
  ['peak resident memory (MiB)', 'peakMemoryMiB', 0],
  ['create-to-bound p50 (ms)', 'p50Ms', 0],
  ['create-to-bound p99 (ms)', 'p99Ms', 0],
  ['idle create-to-bound p50 (ms)', 'idleP50Ms', 1],
  ['idle create-to-bound p99 (ms)', 'idleP99Ms', 1],
  ['start-up (s)', 'startUpSeconds', 1],
  ['start-up CPU (s)', 'startUpCpuSeconds', 1],
];

export function formatReport({ machine, results }: Report): string {
  return [
    ...results.flatMap(formatResult),
    'Tender writes its events after its Bindings, so read its pods/s beside the rate with events included.',
    'Start-up, from launch until the clock starts, is in no rate and not in CPU a pod. It is in peak memory.',
    ...formatMachine(machine),
  ].join('\n');
}

function formatResult({ workload, size, runs, verdicts }: WorkloadResult): string[] {
  const { ratios, rateOverBaseline, everyEventWritten, shareOfCeiling, ceilingTarget, placementsSound } =
    verdicts;
  const idle = size.idlePods > 0 ? `, then ${size.idlePods} one at a time` : '';
  return [
    `${workload}: ${size.nodes} nodes, ${size.pods} pods${idle} (${basisOf(runs)})`,
    '',
    ...formatTable(runs),
    '',
    ...(ratios.length > 0 ? ['Tender against kube-scheduler:', ...ratios.map(formatRatio)] : []),
    ...(rateOverBaseline === undefined
      ? []
      : [`Tender's rate over the baseline's: ${rateOverBaseline.toFixed(2)}x`]),
    ...(everyEventWritten === undefined ? [] : [`Every Scheduled event written: ${mark(everyEventWritten)}`]),
    ...(shareOfCeiling === undefined
      ? []
      : [
          `Share of the ceiling: ${(shareOfCeiling * 100).toFixed(0)}%` +
            (ceilingTarget
              ? `   target at least ${ceilingTarget * 100}%: ${mark(!!verdicts.ceilingTargetMet)}`
              : ''),
        ]),
    placementsSound
      ? 'No node is overcommitted and no pod is unbound. Every group keeps its rule.'
      : 'FAILED: a node is overcommitted, a pod is unbound, a group breaks its rule or a claim is faulty.',
    '',
  ];
}

function formatTable(runs: readonly Run[]): string[] {
  const names = CONTENDER_NAMES.filter((name) => runs.some((run) => run[name]));
  const line = (label: string, cells: readonly string[]) =>
    label.padEnd(LABEL_WIDTH) + cells.map((cell) => cell.padStart(COLUMN_WIDTH)).join('');
  const medians = (figure: keyof Figures, decimals: number) =>
    names.map((name) => median(runs.map((run) => run[name]?.[figure]))?.toFixed(decimals) ?? '-');
  const totals = (figure: keyof Figures) =>
    names.map((name) => String(runs.reduce((sum, run) => sum + (run[name]?.[figure] ?? 0), 0)));
  const hasClaims = runs.some((run) => names.some((name) => run[name]?.faultyClaims !== undefined));
  return [
    line('', names),
    ...ROWS.map(([label, figure, decimals]) => line(label, medians(figure, decimals))),
    line('unbound pods, in all runs', totals('unboundPods')),
    line('overcommitted nodes, in all runs', totals('overcommittedNodes')),
    line('broken groups, in all runs', totals('brokenGroups')),
    ...(hasClaims ? [line('faulty claims, in all runs', totals('faultyClaims'))] : []),
  ];
}

function formatRatio({ name, ratio, target }: Ratio): string {
  const verdict = target ? `   target ${target.bound} ${target.limit}x: ${mark(target.met)}` : '';
  return `  ${name.padEnd(24)}${ratio.toFixed(2)}x${verdict}`;
}

export const mark = (met: boolean) => (met ? 'met' : 'MISSED');

export const basisOf = ({ length }: readonly unknown[]) =>
  length === 1 ? 'one run' : `median of ${length} runs`;
