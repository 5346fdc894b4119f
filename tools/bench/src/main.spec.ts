import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import type { Report } from './report/text.js';

const bench = (flags: string[], env = {}) =>
  promisify(execFile)('npm', ['run', '-s', 'bench', '--', ...flags], { env: { ...process.env, ...env } });

test('every contender drains a tiny backlog, and leaves no data behind', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'bench-spec-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const json = join(folder, 'figures.json');

  const { stdout } = await bench(['--nodes=3', '--pods=100', '--idle-pods=5', `--json=${json}`], {
    TMPDIR: folder,
  });

  const report: Report = JSON.parse(readFileSync(json, 'utf8'));
  const sound = { unboundPods: 0, overcommittedNodes: 0 };
  const withEvents = { ...sound, scheduledEvents: 100 };
  expect(report.results[0]?.runs).toMatchObject([
    { tender: withEvents, 'kube-scheduler': withEvents, ceiling: sound },
  ]);
  expect(stdout).toContain('Every Scheduled event written: met');
  expect(stdout).toContain('Tender writes its events after its Bindings');
  expect(readdirSync(folder).filter((name) => name.startsWith('tender-bench-'))).toEqual([]);
});
