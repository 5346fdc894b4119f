import type { Requirement, Selector } from './selector.js';

const KEY = String.raw`[\w./-]+`;
const VALUE = String.raw`[\w.-]*`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const COMPARISON = new RegExp(String.raw`^(${KEY})\s*(==?|!=|>|<)\s*(${VALUE})$`);
const MEMBERSHIP = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
  in: 'In',
  notin: 'NotIn',
};

/** Reads a selector as kubectl's `-l` takes it. */
export function parseSelector(text: string): Selector {
  if (text.trim() === '') return [];
  // A comma inside brackets separates values, not requirements.
  return text.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()));
}

function parseRequirement(text: string): Requirement {
  const [, not, name] = PRESENCE.exec(text) ?? [];
  if (name) return { key: name, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', values = ''] = COMPARISON.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  const operator = OPERATORS[sign];
  if (!key || !operator)
    throw new SyntaxError(`"${text}" is not like key, !key, key=value, key!=value or key in (a,b)`);
  return { key, operator, values: values.split(',').map((value) => value.trim()) };
}

export const formatSelector = (selector: Selector) => selector.map(formatRequirement).join(',');

export function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  const sign = Object.keys(OPERATORS).find((candidate) => OPERATORS[candidate] === operator);
  return values.length === 1
    ? `${key}${sign}${values[0]}`
    : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}
