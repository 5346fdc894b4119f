import { CATALOG, type ProgramName } from './catalog.js';

export interface MissingProgram {
  readonly name: ProgramName;
  readonly reason: string;
}

export class MissingProgramsError extends Error {
  override readonly name = 'MissingProgramsError';

  constructor(readonly missing: readonly MissingProgram[]) {
    super(explain(missing));
  }
}

function explain(missing: readonly MissingProgram[]): string {
  const natsIsMissing = missing.some(({ name }) => name === 'nats-server');
  return [
    'Tender needs these programs, and could neither find nor fetch them:',
    ...missing.map(({ name, reason }) => `  ${name} (${CATALOG[name].wanted}): ${reason}`),
    'Put them on PATH, or give Tender a conda tool that can reach conda-forge, and run this again:',
    "  Linux: install micromamba or Miniforge (neither needs root), or your distribution's conda package",
    '  macOS: brew install micromamba',
    ...(natsIsMissing
      ? [
          'Where conda-forge lacks nats-server:',
          "  Linux: sudo apt-get install nats-server, or your distribution's equivalent",
          '  macOS: brew install nats-server',
        ]
      : []),
  ].join('\n');
}
