import { expect, test } from 'vitest';
import { usableAddress } from './addresses.js';

test.each([
  ['192.0.2.10', '192.0.2.10'],
  ['010.000.2.01', '10.0.2.1'],
  ['2001:DB8:0:0::01', '2001:db8::1'],
  ['::ffff:c000:201', '192.0.2.1'],
  ['224.0.1.1', '224.0.1.1'],
  ['fe8::1', 'fe8::1'],
])('%s is published as %s', (text, address) => expect(usableAddress(text)).toBe(address));

test.each(
  ['', 'host', '0.0.0.0', '127.9.0.1', '0127.0.0.1', '169.254.1.1', '224.0.0.5'].concat([
    '::',
    '0:0:0:0:0:0:0:1',
    '::ffff:127.0.0.1',
    'FEBF::1',
    'ff02::1',
    'ff12::1',
  ]),
)('"%s" is not usable', (text) => expect(usableAddress(text)).toBeUndefined());
