import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Its name has a space, so every test shows that such paths work. It goes when the test ends. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'tender test '));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
