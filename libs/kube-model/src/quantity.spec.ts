import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatAmount, parseMilli, toUnits } from './quantity.js';

test.each([
  ['5', 5000n],
  ['5.', 5000n],
  ['.5', 500n],
  ['+1', 1000n],
  ['-1500m', -1500n],
  [2, 2000n],
  ['1n', 1n],
  ['1500u', 2n],
  ['1.5Gi', 1610612736000n],
  ['1k', 1_000_000n],
  ['1E', 10n ** 21n],
  ['1E3', 1_000_000n],
  ['12e-2', 120n],
  ['1Ei', 2n ** 60n * 1000n],
  ['9007199254740993', 9007199254740993000n],
  ['0e999999999', 0n],
  ['1e-999999999', 1n],
  ['1e999999999', 10n ** 40n],
])('%s is %s thousandths', (text, milli) => expect(parseMilli(text)).toBe(milli));

test.each(['', '.', 'Mi', '1K', '1mi', '1MB', '1 Gi', '1e', '1e1.5', '1e3k'])('"%s" is refused', (text) => {
  expect(() => parseMilli(text)).toThrow(`"${text}" is not a quantity`);
});

test.each([
  ['cpu', 1500n, '1.5'],
  ['cpu', 2000n, '2'],
  ['cpu', 5n, '0.005'],
  ['memory', 0n, '0'],
  ['memory', 1536n * 2n ** 20n, '1536Mi'],
  ['memory', 5n * 10n ** 19n, '50E'],
  ['memory', 1073741825n, '1073741825'],
  ['example.com/chip', 2048n, '2048'],
])('%s %s reads %s', (resource, amount, text) => expect(formatAmount(resource, amount)).toBe(text));

test('what is shown is exactly what is counted', async () => {
  const amounts = fc.tuple(
    fc.bigInt(0n, 10n ** 6n),
    fc.constantFrom(1n, 1000n, 1024n, 2n ** 30n, 10n ** 18n),
  );
  const property = fc.property(
    fc.constantFrom('cpu', 'memory', 'pods'),
    amounts,
    (resource, [count, unit]) => {
      expect(toUnits(resource, parseMilli(formatAmount(resource, count * unit)))).toBe(count * unit);
    },
  );
  await fc.assert(property, { seed: 1 });
});
