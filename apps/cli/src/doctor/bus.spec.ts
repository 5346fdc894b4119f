import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from '@tender/harness';
import { Servers } from '@tender/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { checkBus } from './bus.js';

test('a NATS that is away, has no JetStream or has no Tender is told apart', async () => {
  const servers = await Servers.open(mkdtempSync(join(tmpdir(), 'tender doctor ')));
  onTestFinished(() => servers.stop().then(() => rmSync(servers.dataDir, { recursive: true })));
  const port = await servers.port('nats');
  const check = () => checkBus({ url: `nats://127.0.0.1:${port}` }, 'tender');
  expect(await check()).toMatchObject([{ status: 'fault', text: expect.stringContaining('cannot connect') }]);

  const { 'nats-server': program } = await servers.programs(['nats-server']);
  await servers.start({ name: 'nats', program, args: ['--addr=127.0.0.1', `--port=${port}`] });
  await eventually(async () =>
    expect(await check()).toMatchObject([
      { status: 'fault', remedy: 'Start it with --jetstream.' },
      { status: 'warning', text: 'no answer from queue or offers for the scheduler "tender"' },
    ]),
  );
});
