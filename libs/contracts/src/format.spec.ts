import { expect, test } from 'vitest';
import { formatOf, NewerFormatError, newerFormatError, refuseNewerFormat } from './format.js';

const lease = (found: unknown) => ({ what: 'the Lease offers', found, supported: 2 });

test.each([3, '3'])('format %j is refused, with both versions and what to do', (found) => {
  expect(() => refuseNewerFormat(lease(found))).toThrow(NewerFormatError);
  expect(newerFormatError(lease(found))?.message).toBe(
    'the Lease offers was written by a newer Tender (format 3; this one reads 2). Upgrade Tender.',
  );
});

test('the caller can give the remedy', () => {
  expect(() => refuseNewerFormat({ ...lease(3), remedy: 'Reboot.' })).toThrow(/reads 2\)\. Reboot\.$/);
});

test.each([1, 2, '2', undefined, null, '', 'three', 2.5, Infinity, { format: 3 }])(
  'format %j is not newer',
  (found) => expect(newerFormatError(lease(found))).toBeUndefined(),
);

test.each([
  [{ format: 3, other: true }, 3],
  [{}, undefined],
  [null, undefined],
  ['format', undefined],
])('the format of %j is %j', (value, format) => expect(formatOf(value)).toBe(format));
