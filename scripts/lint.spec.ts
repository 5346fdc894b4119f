// Shows that each rule on the layout can fail, with the real configuration. No file is written.
import { join } from 'node:path';
import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint({
  cwd: join(import.meta.dirname, '..'),
  overrideConfig: typescript.configs.disableTypeChecked,
  ruleFilter: ({ ruleId }) => /^(tender\/|no-restricted-)/.test(ruleId),
});

/** The rules that this code would break, if it were the whole of that file. */
async function broken(filePath: string, code: string) {
  const [{ messages }] = await eslint.lintText(code, { filePath });
  return [...new Set(messages.map(({ ruleId, message }) => ruleId ?? message))];
}

test.each([
  "import './index.js';",
  "import type { Pod } from './index.js';",
  "export type { Pod } from './index.js';",
  "type Pod = import('./index.js').Pod;",
  "import '@tender/placement';",
])('a circle is found: %s', async (code) => {
  expect(await broken('libs/kube-model/src/quantity.ts', code)).toEqual(['tender/no-import-circles']);
  expect(await broken('libs/kube-model/src/imported-by-none.ts', code)).toEqual([]);
});

test.each([
  "import type { Servers } from '@tender/sandbox';",
  "await import('@tender/sandbox');",
  "import '@tender/harness';",
])('only the command, tools and tests may reach the sandbox: %s', async (code) => {
  for (const file of ['apps/relay/src/probe.ts', 'libs/service/src/probe.ts'])
    expect(await broken(file, code)).toEqual(['tender/no-sandbox']);
  for (const file of ['apps/cli/src/probe.ts', 'tools/bench/src/probe.ts', 'apps/relay/src/probe.spec.ts'])
    expect(await broken(file, code)).toEqual([]);
});

const PURE_FILES = ['scheduling', 'placement', 'kube-model', 'time'].map(
  (name) => `libs/${name}/src/probe.ts`,
);

test.each([
  ['globals', 'setTimeout(work, 1);'],
  ['globals', 'performance.now();'],
  ['globals', 'process.env.HOME;'],
  ['globals', 'crypto.randomUUID();'],
  ['globals', 'Promise.resolve();'],
  ['properties', 'Date.now();'],
  ['properties', 'const { random } = Math;'],
  ['syntax', 'new Date();'],
  ['syntax', 'Date();'],
  ['syntax', 'const work = async () => 1;'],
  ['syntax', 'new LRUCache({ ttl: 1 });'],
  ['syntax', "import('node:fs');"],
  ['imports', "import { readFileSync } from 'node:fs';"],
  ['imports', "import { randomUUID } from 'node:crypto';"],
  ['imports', "import * as util from 'node:util';"],
  ['imports', "import { now } from '@tender/async';"],
  ['imports', "import { KubeConfig } from '@kubernetes/client-node';"],
])('a pure library is held to no-restricted-%s: %s', async (rule, code) => {
  for (const file of PURE_FILES) expect(await broken(file, code)).toEqual([`no-restricted-${rule}`]);
});

test('a pure library may compare, hash, read a date and use a clock that it is given', async () => {
  const code = `import { hash } from 'node:crypto';
    import { isDeepStrictEqual } from 'node:util';
    import type { V1Pod } from '@kubernetes/client-node';
    import type { Clock } from '@tender/time';
    export const today = (clock: Clock) => new Date(clock.wallMs());`;
  for (const file of PURE_FILES) expect(await broken(file, code)).toEqual([]);
});

test.each(['performance.now();', 'const { timeOrigin } = performance;', 'globalThis.performance.now();'])(
  'only one file reads the monotonic clock: %s',
  async (code) => {
    for (const file of ['apps/offers/src/probe.ts', 'libs/async/src/probe.ts'])
      expect(await broken(file, code)).toEqual(['no-restricted-properties']);
    for (const file of ['libs/async/src/clock.ts', 'apps/offers/src/probe.spec.ts'])
      expect(await broken(file, code)).toEqual([]);
  },
);
