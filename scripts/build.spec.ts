import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { buildIfChanged, BUNDLES, PRODUCT } from './build.js';

let root: string;

function write(file: string, content: string): void {
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), content);
}

const runTender = () => execFileSync(process.execPath, [join(root, 'dist/tender.mjs')], { encoding: 'utf8' });

beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'tender build '));
  for (const file of BUNDLES.flatMap(({ entry, page }) => (page ? [entry, page] : entry))) write(file, '');
  write('libs/word.cjs', `module.exports = require('node:path').basename('/one');`);
  write('apps/cli/src/main.ts', `import word from '../../../libs/word.cjs'; process.stdout.write(word);`);
  expect(await buildIfChanged(root, vi.fn())).toEqual([]);
});
afterEach(() => rmSync(root, { recursive: true }));

test('a changed source is built again', async () => {
  expect(runTender()).toBe('one');
  write('libs/word.cjs', `module.exports = 'two';`);
  await buildIfChanged(root, vi.fn());
  expect(runTender()).toBe('two');
});

test("the product's build has the console's page with its styles, and no tool", async () => {
  rmSync(join(root, 'dist'), { recursive: true });
  write('apps/console/src/page/main.tsx', `import './style.css';`);
  write('apps/console/src/page/style.css', 'p { margin: 0 }');
  expect(await buildIfChanged(root, vi.fn(), PRODUCT)).toEqual([]);
  const built = readdirSync(join(root, 'dist'), { recursive: true, encoding: 'utf8' });
  expect(built.filter((file) => !file.endsWith('.map')).sort()).toEqual([
    'console',
    'console/index.html',
    'console/main.css',
    'console/main.js',
    'mesos-demo.mjs',
    'tender.mjs',
  ]);
});

test('a changed test builds nothing and says nothing', async () => {
  write('libs/word.spec.ts', '');
  const progress = vi.fn();
  await buildIfChanged(root, progress);
  expect(progress).not.toHaveBeenCalled();
});

test('a bundle that cannot be built is reported and removed, and the other stays', async () => {
  write('tools/bench/src/main.ts', 'const = ;');
  expect(await buildIfChanged(root, vi.fn())).toEqual([
    { output: 'dist/bench.mjs', problem: expect.stringContaining('tools/bench/src/main.ts:1') },
  ]);
  expect(existsSync(join(root, 'dist/bench.mjs'))).toBe(false);
  expect(runTender()).toBe('one');
});
