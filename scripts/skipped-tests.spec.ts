import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../tools/harness/src/temporary-folder.js';

const VITEST = join(import.meta.dirname, '../node_modules/vitest/vitest.mjs');
const REPORTER = join(import.meta.dirname, 'skipped-tests.ts');

function run(tests: string, FAIL_ON_SKIP: string) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'sample.spec.js'), `test('passes', () => {});\n${tests}`);
  return spawnSync(process.execPath, [VITEST, 'run', '--globals', `--reporter=${REPORTER}`], {
    cwd,
    env: { PATH: process.env.PATH, FAIL_ON_SKIP },
    encoding: 'utf8',
  });
}

const WITH_NOTE = `test('noted', ({ skip }) => skip('needs a program'));`;

test('a skip is listed with its note, and the run passes', () => {
  const { status, stderr } = run(WITH_NOTE, '');
  expect(stderr).toContain('SKIPPED: needs a program\n  sample.spec.js > noted');
  expect(status).toBe(0);
});

test('with FAIL_ON_SKIP, every kind of skip is listed and fails the run', () => {
  const others = `test.skip('marked', () => {}); test.todo('planned');
    describe.runIf(false)('group', () => test('inside', () => {}));`;
  const { status, stderr } = run(WITH_NOTE + others, '1');
  for (const name of ['noted', 'marked', 'planned', 'group > inside'])
    expect(stderr).toContain(`sample.spec.js > ${name}`);
  expect(status).toBe(1);
  expect(run('', '1').status).toBe(0);
});
