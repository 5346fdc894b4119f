import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test, type TestContext } from 'vitest';
import type { LendingReport } from './lending/benchmark.js';
import type { Report } from './report/text.js';

async function bench<R>(words: string[], { onTestFinished }: Pick<TestContext, 'onTestFinished'>) {
  const folder = mkdtempSync(join(tmpdir(), 'bench-spec-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const json = join(folder, 'figures.json');
  const { stdout } = await promisify(execFile)(
    'npm',
    ['run', '-s', 'bench', '--', ...words, `--json=${json}`],
    {
      env: { ...process.env, TMPDIR: folder },
    },
  );
  const report: R = JSON.parse(readFileSync(json, 'utf8'));
  return {
    stdout,
    report,
    leftovers: readdirSync(folder).filter((name) => name.startsWith('tender-bench-')),
  };
}

// They spend much of their time waiting for servers, so they run side by side.

test.concurrent(
  'every contender drains a tiny backlog, and leaves no data behind',
  async ({ onTestFinished }) => {
    const flags = ['--workload=identical', '--nodes=3', '--pods=100', '--idle-pods=5'];
    const { stdout, report, leftovers } = await bench<Report>(flags, { onTestFinished });

    const sound = { unboundPods: 0, overcommittedNodes: 0 };
    const withEvents = { ...sound, scheduledEvents: 100 };
    expect(report.results[0]?.runs).toMatchObject([
      { tender: withEvents, 'kube-scheduler': withEvents, ceiling: sound },
    ]);
    expect(stdout).toContain('Every Scheduled event written: met');
    expect(stdout).toContain('Tender writes its events after its Bindings');
    expect(leftovers).toEqual([]);
  },
);

test.concurrent('real pods are all bound, as a backlog and from the real controllers', async (context) => {
  const flags = ['--workload=real,live', '--nodes=3', '--pods=20', '--only=tender'];
  const { report, leftovers } = await bench<Report>(flags, context);

  const tender = { unboundPods: 0, overcommittedNodes: 0, scheduledEvents: 20 };
  expect(report.results).toMatchObject([{ runs: [{ tender }] }, { runs: [{ tender }] }]);
  expect(leftovers).toEqual([]);
});

test.concurrent('two lent hosts are filled exactly, and leave no data behind', async ({ onTestFinished }) => {
  const words = ['lending', '--hosts=2', '--pods=80', '--idle-seconds=1'];
  const { stdout, report, leftovers } = await bench<LendingReport>(words, { onTestFinished });

  expect(report.checks).toEqual({ runningPods: 80, failedPods: 0, usedHosts: 2, overcommittedHosts: 0 });
  // The binder may repeat a request.
  expect(report.launches.accepted).toBeGreaterThanOrEqual(80);
  expect(stdout).toContain('Every pod is Running');
  expect(leftovers).toEqual([]);
});

// Whether a target is met depends on the machine, so this checks only that each workload runs to its end.
test.for(['zone-gang no-victims local-volumes large-gang', 'paused takeover'])(
  'the stalls %s run at the smallest scale, and leave no data behind',
  { concurrent: true, timeout: 400_000 },
  async (words, { onTestFinished }) => {
    const names = words.split(' ');
    const { stdout, report, leftovers } = await bench(['stalls', ...names, '--scale=0.01'], {
      onTestFinished,
    });

    expect(report.results.map(({ workload }) => workload)).toEqual(names);
    for (const { workload, figures } of report.results) {
      expect(stdout).toMatch(new RegExp(`^${workload}: (met|MISSED)$`, 'm'));
      expect(figures.filter(({ value }) => value === null)).toEqual([]);
      expect(figures).toContainEqual(expect.objectContaining({ name: 'Tender exited', value: false }));
    }
    expect(leftovers).toEqual([]);
  },
);
