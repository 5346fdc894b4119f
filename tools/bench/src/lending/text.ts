import { formatMachine } from '../report/machine.js';
import type { LendingReport } from './benchmark.js';
import type { BucketedTime } from './launches.js';

const LABEL_WIDTH = 40;
const COLUMN_WIDTH = 10;

function row(label: string, value: number | undefined, decimals = 0, note = ''): string {
  const cell = (value?.toFixed(decimals) ?? '-').padStart(COLUMN_WIDTH);
  return `${label.padEnd(LABEL_WIDTH)}${cell}   ${note}`.trimEnd();
}

const bucketed = (label: string, { estimateMs, aboveMs, atMostMs }: BucketedTime) =>
  row(label, estimateMs, 0, `estimated: it lies between ${aboveMs} and ${atMostMs}`);

const usage = (name: string, { burst, idle, peakMemoryMiB }: LendingReport['relay']) => [
  row(`${name}: CPU in the burst (s)`, burst?.cpuSeconds, 1),
  row(`${name}: CPU in the burst (% of a core)`, burst?.percentOfCore),
  row(`${name}: CPU when idle (% of a core)`, idle?.percentOfCore, 1),
  row(`${name}: peak resident memory (MiB)`, peakMemoryMiB),
];

export function formatLendingReport(report: LendingReport): string {
  const { size, launches, checks } = report;
  const rescinded = Object.entries(report.rescindedOffers);
  const reasons = rescinded.map(([reason, count]) => `${count}: the host ${reason}`).join('; ');
  const rescindedCount = rescinded.reduce((sum, [, count]) => sum + count, 0);
  return [
    `lending: ${size.hosts} simulated hosts, a burst of ${size.pods} pods, then ${size.idleSeconds} s idle`,
    '',
    bucketed('launch p50 (ms)', launches.p50),
    bucketed('launch p99 (ms)', launches.p99),
    row('launch mean (ms)', launches.meanMs, 1),
    row('bound-to-Running p50 (ms)', report.boundToRunningP50Ms),
    row('bound-to-Running p99 (ms)', report.boundToRunningP99Ms),
    row('last pod created (s)', report.allCreatedSeconds, 2),
    row('last pod bound (s)', report.allBoundSeconds, 2),
    row('last pod Running (s)', report.allRunningSeconds, 2),
    ...usage('relay', report.relay),
    ...usage('hosts', report.hosts),
    row('accepted launches', launches.accepted),
    row('refused launches', launches.refused),
    row('rescinded offers', rescindedCount, 0, reasons),
    row('Running pods', checks.runningPods),
    row('Failed pods', checks.failedPods),
    row('hosts with pods', checks.usedHosts),
    row('overcommitted hosts', checks.overcommittedHosts),
    '',
    report.sound
      ? 'Every pod is Running, none has Failed and no host is overcommitted.'
      : 'FAILED: a pod is not Running or a host is overcommitted.',
    '',
    "A launch runs from the relay's receipt of the binder's request until it knows that the host has accepted.",
    'Bound-to-Running is as one watch sees it. No container runs, and all the hosts share one process.',
    ...formatMachine(report.machine),
  ].join('\n');
}
