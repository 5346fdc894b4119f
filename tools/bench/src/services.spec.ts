import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HEAP_FLAGS } from './services.js';

test.each(['bin/tender', 'scripts/run', 'Dockerfile'])('%s gives Node the heap that is measured', (file) => {
  expect(readFileSync(file, 'utf8').match(/--(max-semi-space-size|heap-growing-percent)=\d+/g)).toEqual(
    HEAP_FLAGS,
  );
});
