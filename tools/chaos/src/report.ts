import type { Audit, Finding } from './audit.js';

/** One fault, as it went. */
export interface Trial {
  readonly fault: string;
  readonly resumeSeconds?: number;
  /** Why it could not be seen through. */
  readonly problem?: string;
}

const nodesOf = (overcommits: readonly Finding[]) => new Set(overcommits.map(({ subject }) => subject)).size;

export function reportOf(seed: number, trials: readonly Trial[], { losses, overcommits, pods }: Audit) {
  const faults = trials.map((trial, index) => {
    const podsLost = losses.filter(({ during }) => during === index).length;
    const nodesOvercommitted = nodesOf(overcommits.filter(({ during }) => during === index));
    return {
      ...trial,
      survived: !trial.problem && podsLost + nodesOvercommitted === 0,
      podsLost,
      nodesOvercommitted,
    };
  });
  const total = {
    faults: faults.length,
    survived: faults.filter(({ survived }) => survived).length,
    podsBound: pods.values().reduce((sum, { node }) => sum + Number(!!node), 0),
    podsLost: losses.length,
    nodesOvercommitted: nodesOf(overcommits),
    longestResumeSeconds: Math.max(0, ...faults.map(({ resumeSeconds = 0 }) => resumeSeconds)),
  };
  const sound = total.survived === total.faults && losses.length + overcommits.length === 0;
  return { format: 1, seed, sound, faults, total, findings: [...overcommits, ...losses] };
}

export type Report = ReturnType<typeof reportOf>;

export const seconds = (value: number | undefined) => (value === undefined ? '-' : `${value.toFixed(1)} s`);

export function formatTable(rows: readonly (readonly (string | number)[])[]): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => String(row[column]).length));
  const pad = (cell: string | number, column: number) =>
    column === 0 ? String(cell).padEnd(widthOf(column)) : String(cell).padStart(widthOf(column));
  return rows.map((row) => row.map(pad).join('   ')).join('\n');
}

export function formatReport({ seed, faults, total, findings }: Report): string {
  const table = formatTable([
    ['Fault', 'Survived', 'Pods lost', 'Nodes overcommitted', 'Time to resume'],
    ...faults.map(({ fault, survived, podsLost, nodesOvercommitted, resumeSeconds }) => [
      fault,
      survived ? 'yes' : 'NO',
      podsLost,
      nodesOvercommitted,
      seconds(resumeSeconds),
    ]),
    [
      'Total',
      `${total.survived} of ${total.faults}`,
      total.podsLost,
      total.nodesOvercommitted,
      `at most ${seconds(total.longestResumeSeconds)}`,
    ],
  ]);
  return [
    table,
    '',
    `Seed ${seed}. ${total.podsBound} pods were bound. The nodes have no kubelets, and the lent host is simulated.`,
    ...faults.flatMap(({ fault, problem }) => (problem ? `${fault}: ${problem}` : [])),
    ...findings.map(({ during, subject, problem }) => `${faults[during]?.fault}: ${subject} ${problem}`),
  ].join('\n');
}
