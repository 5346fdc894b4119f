import { HostName, LabelValue, QualifiedName } from '@tender/contracts';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { labelsOfAttributes, nodeNameOf } from './labels.js';

const anyText = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 80 }),
  fc.stringMatching(/^[-_.a-zA-Z0-9]{0,80}$/, { size: 'large' }),
);

test('any attribute gives a valid label, and any host name a valid Node name', async () => {
  const holds = (name, value) => {
    for (const [key, text] of Object.entries(labelsOfAttributes([{ name, text: { value } }])))
      expect([QualifiedName.parse(key), LabelValue.parse(text)]).toEqual([key, text]);
    for (const taken of [false, true])
      expect(HostName.safeParse(nodeNameOf(name, value, () => taken)).error).toBeUndefined();
  };
  await fc.assert(fc.property(anyText, anyText, holds), { seed: 1, numRuns: 500 });
});

test('valid text is kept, and other texts stay different', () => {
  const labels = labelsOfAttributes([
    { name: 'rack', text: { value: 'R_1.a' } },
    { name: 'rack', text: { value: 'second' } },
    {
      name: 'slots',
      ranges: {
        range: [
          { begin: 1, end: 2 },
          { begin: 5, end: 5 },
        ],
      },
    },
    { name: 'a', text: { value: 'x y' } },
    { name: 'b', text: { value: 'x/y' } },
  ]);
  expect(labels).toMatchObject({
    'mesos.scheduling.tender/rack': 'R_1.a',
    'mesos.scheduling.tender/slots': '1-2_5-5',
  });
  expect(new Set(Object.values(labels)).size).toBe(4);
});
