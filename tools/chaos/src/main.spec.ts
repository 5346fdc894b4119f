import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually } from '@tender/harness';
import { expect, onTestFinished, test } from 'vitest';

const BUNDLE = fileURLToPath(new URL('../../../dist/chaos.mjs', import.meta.url));
/** Every kind. The rest freeze other services, or repeat the loss of a NATS server. */
const FAULTS = [
  ...['kill-queue', 'kill-offers', 'kill-binder', 'kill-relay', 'kill-host', 'freeze-offers'],
  ...['nats-server', 'nats-data', 'api-restart', 'webhook-rejects', 'webhook-stalls', 'rolling-restart'],
];

function startChaos(...args) {
  const folder = mkdtempSync(join(tmpdir(), 'chaos-spec-'));
  const [temporary, json] = [join(folder, 'tmp'), join(folder, 'report.json')];
  mkdirSync(temporary);
  const { promise: ended, resolve } = Promise.withResolvers();
  const env = { ...process.env, TMPDIR: temporary };
  const child = execFile(
    process.execPath,
    [BUNDLE, '--json', json, ...args],
    { env },
    (error, stdout, stderr) => resolve({ code: error?.code ?? 0, output: stderr + stdout }),
  );
  onTestFinished(async () => {
    child.kill();
    await ended;
    rmSync(folder, { recursive: true });
  });
  return { child, ended, temporary, json };
}

test('Tender survives every kind of fault under load', { timeout: 600_000 }, async () => {
  const { ended, temporary, json } = startChaos('--seed=1', '--lease-duration=3s', `--faults=${FAULTS}`);

  const { code, output } = await ended;

  expect(code, output).toBe(0);
  const { total, faults } = JSON.parse(readFileSync(json, 'utf8'));
  expect(total).toMatchObject({ survived: FAULTS.length, podsLost: 0, nodesOvercommitted: 0 });
  expect(total.podsBound).toBeGreaterThan(4 * FAULTS.length);
  expect(faults.filter(({ resumeSeconds }) => !(resumeSeconds > 0))).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
});

test('Ctrl-C leaves no server and no file', async () => {
  const { child, ended, temporary } = startChaos();
  const pids = await eventually(() => {
    const records = readFileSync(join(temporary, readdirSync(temporary)[0], 'processes.json'), 'utf8');
    expect(records).toContain('nats-3');
    return Array.from(records.matchAll(/"pid": ?(\d+)/g), ([, pid]) => Number(pid));
  });

  child.kill('SIGINT');

  expect(await ended).toEqual({ code: 1, output: expect.stringContaining('chaos: interrupted') });
  expect(pids.length).toBeGreaterThanOrEqual(3);
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(readdirSync(temporary)).toEqual([]);
});

test('an unknown fault is refused, with the known ones', async () => {
  expect(await startChaos('--faults=meteor').ended).toEqual({
    code: 2,
    output: expect.stringContaining('must be one of kill-queue'),
  });
});
