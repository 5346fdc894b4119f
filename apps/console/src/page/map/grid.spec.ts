import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Grid } from './grid.js';

test('every node lies inside the map, where a click finds it', async () => {
  const cases = fc.tuple(fc.integer({ min: 1, max: 20_000 }), fc.integer({ min: 200, max: 2000 }), fc.nat());
  await fc.assert(
    fc.property(cases, ([count, width, any]) => {
      const grid = new Grid(count, width);
      const box = grid.boxOf(any % count);
      expect(box.x + box.width).toBeLessThanOrEqual(width);
      expect(box.y + box.height).toBeLessThanOrEqual(grid.height);
      expect(grid.indexAt(box.x + 1, box.y + 1)).toBe(any % count);
      const beyond = grid.boxOf(count);
      expect(grid.indexAt(beyond.x + 1, beyond.y + 1)).toBeUndefined();
    }),
    { seed: 1 },
  );
});

test.each([
  ['ArrowRight', 2, 3],
  ['ArrowLeft', 0, 0],
  ['ArrowUp', 1, 1],
  ['ArrowUp', 4, 1],
  ['ArrowDown', 2, 4],
  ['ArrowDown', 3, 3],
  ['Home', 3, 0],
  ['End', 0, 4],
  ['Tab', 0, undefined],
])('among five nodes in three columns, %s leads from %i to %s', (key, from, to) => {
  expect(new Grid(5, 540).after(key, from)).toBe(to);
});
