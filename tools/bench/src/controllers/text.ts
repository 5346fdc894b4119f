import { formatMachine } from '../report/machine.js';
import { basisOf, mark } from '../report/text.js';
import { median } from '../statistics.js';
import type { RaceReport } from './compare.js';
import { CONTROLLER_NAMES } from './contenders.js';

const LABEL_WIDTH = 40;
const COLUMN_WIDTH = 25;

const line = (label: string, cells: readonly string[]) =>
  label.padEnd(LABEL_WIDTH) + cells.map((cell) => cell.padStart(COLUMN_WIDTH)).join('');

export function formatRace({ title, rows, notes, machine, runs, verdicts }: RaceReport): string {
  const names = CONTROLLER_NAMES.filter((name) => runs.some((run) => run[name]));
  const medians = (figure: string, decimals: number) =>
    names.map((name) => median(runs.map((run) => run[name]?.[figure]))?.toFixed(decimals) ?? '-');
  return [
    `${title} (${basisOf(runs)})`,
    '',
    line('', names),
    ...rows.map(({ label, figure, decimals }) => line(label, medians(figure, decimals))),
    '',
    ...(verdicts.length > 0
      ? ['Tender against kube-controller-manager, with its client limits lifted:']
      : []),
    ...verdicts.map(
      ({ label, ratio, met }) =>
        `  ${label.padEnd(LABEL_WIDTH)}${ratio.toFixed(2)}x   target at most 1x: ${mark(met)}`,
    ),
    '',
    ...notes,
    ...formatMachine(machine),
  ].join('\n');
}
