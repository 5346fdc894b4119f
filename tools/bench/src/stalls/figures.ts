import { mark } from '../report/text.js';

export interface Figure {
  readonly name: string;
  /** Null if what it times had not happened when the wait was given up. */
  readonly value: number | boolean | null;
  readonly target?: { readonly wanted: string; readonly met: boolean };
}

export const under = (limit: number, name: string, value: number | null): Figure => ({
  name,
  value,
  target: { wanted: `under ${limit}`, met: value !== null && value < limit },
});

export const inTime = (name: string, value: number | null): Figure => ({
  name,
  value,
  target: { wanted: 'within the time limit', met: value !== null },
});

export const none = (name: string, value: number): Figure => ({
  name,
  value,
  target: { wanted: 'none', met: value === 0 },
});

export const never = (name: string, value: boolean): Figure => ({
  name,
  value,
  target: { wanted: 'no', met: !value },
});

export const allMet = (figures: readonly Figure[]) => figures.every(({ target }) => target?.met ?? true);

export function formatFigure({ name, value, target }: Figure): string {
  const verdict = target ? `   target ${target.wanted}: ${mark(target.met)}` : '';
  return `  ${name.padEnd(46)}${formatValue(value).padStart(9)}${verdict}`;
}

function formatValue(value: Figure['value']): string {
  if (value === null) return 'unbound';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return Number.isInteger(value) ? String(value) : value.toFixed(2);
}
