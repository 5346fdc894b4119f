import { expect, test } from 'vitest';
import { formatSelector, parseSelector } from './selector-text.js';
import { matches } from './selector.js';

const labels = { pool: 'batch', cores: '8', huge: '9223372036854775808', empty: '' };

test.each([
  ['', true],
  ['pool=batch', true],
  ['pool == batch, cores', true],
  ['pool=web', false],
  ['pool!=web', true],
  ['absent!=web', true],
  ['pool in (web, batch),cores=8', true],
  ['pool notin (web,batch)', false],
  ['empty=', true],
  ['absent=', false],
  ['!absent', true],
  ['constructor', false],
  ['cores>7', true],
  ['cores>8', false],
  ['cores<10', true],
  ['pool>1', false],
  ['absent<1', false],
  ['huge>1', false],
])('%s matches: %s', (text, expected) => {
  expect(matches(parseSelector(text), labels)).toBe(expected);
  expect(parseSelector(formatSelector(parseSelector(text)))).toEqual(parseSelector(text));
});

test.each(['a b', 'a=b=c', 'a in b', 'a,', '=b'])('%s is refused', (text) => {
  expect(() => parseSelector(text)).toThrow('is not like key');
});
