import assert from 'node:assert/strict';
import {
  apply,
  AS_LENDER,
  flagsOf,
  invite,
  podOf,
  processOf,
  reaches,
  serverOf,
  startCluster,
} from './cluster.js';
import { readHostState } from './host-state.js';
import { Background, eventually, setUpStep, sh, step, succeeds } from './shell.js';

/** Long enough for an emulated machine to start the loan and a pod. */
const LOAN_MS = 5 * 60_000;

const runs = (name: string) => succeeds(`pgrep --full '^httpd -f -p 8080 -h /${name}$'`);

/** Gives its process, which ignores SIGTERM and may take an hour to stop. */
async function startStubbornPod(name: string): Promise<string> {
  await apply(podOf(name, { ...serverOf(name).spec, terminationGracePeriodSeconds: 3600 }));
  await reaches(name, { phase: 'Running' });
  return eventually(() => processOf(name));
}

let found: Record<string, string>;
let settings: Record<string, string>;
const isAsFound = async () => assert.deepEqual(await readHostState(), found);

async function setUp(): Promise<void> {
  settings = { ...(await startCluster()), cpu: '1', memory: '1Gi', 'stop-timeout': '10s' };
  found = await readHostState();
}

export function testDeadline(): void {
  setUpStep('a cluster runs', setUp);

  step('containers end at the deadline of a killed executor', async () => {
    const flags = flagsOf({ ...settings, invite: await invite('timed') });
    const end = Date.now() + LOAN_MS;
    const lend = new Background('lend', `tender lend ${flags} --until ${new Date(end).toISOString()}`);
    const pid = await startStubbornPod('overdue');
    await lend.stop('SIGKILL');
    assert.doesNotMatch(lend.output, /taking the host back/);
    assert.equal(await processOf('overdue'), pid);

    await eventually(() => assert(Date.now() >= end));
    assert(!(await runs('overdue')), 'the container has outlived the deadline');
    await eventually(isAsFound);
  });
}

export function testTakeBack(): void {
  setUpStep('a cluster runs', setUp);

  step('the nightly unit works the first time, and its pods outlive a crash and a restart', async () => {
    const invitation = await invite('nightly');
    await sh(`${AS_LENDER} sudo tender lend ${flagsOf({ ...settings, invite: invitation })} --every-night`);
    await sh(`rm ${invitation}; systemctl is-enabled tender-lend.timer`);
    const pid = await startStubbornPod('sleeper');
    const hasStarted = (times: number) =>
      eventually(async () =>
        assert.equal((await sh('journalctl -u tender-lend -o cat')).match(/^lending /gm)?.length, times),
      );
    await sh('systemctl kill --kill-whom=main --signal=KILL tender-lend');
    await hasStarted(2);
    await sh('systemctl restart tender-lend');
    await hasStarted(3);
    assert.equal(await processOf('sleeper'), pid);
  });

  step('`--take-back` needs no invitation, and leaves the host as it was found', async () => {
    assert(await runs('sleeper'));
    assert.match(await sh(`${AS_LENDER} sudo tender lend --take-back`), /the host is taken back$/);
    assert(!(await runs('sleeper')));
    await isAsFound();
    await reaches('sleeper', { phase: 'Failed' });
  });

  step('pods that have lost both their executor and their firewall are ended', async () => {
    const lend = new Background(
      'lend',
      `tender lend ${flagsOf({ ...settings, invite: await invite('open') })}`,
    );
    await startStubbornPod('exposed');
    await lend.stop('SIGKILL');
    await sh('kill -KILL $(pgrep --exact nft --oldest)');
    await eventually(isAsFound);
    assert(!(await runs('exposed')));
  });

  step('`systemctl stop` takes the host back from an executor that has crashed', async () => {
    await sh('systemctl start tender-lend');
    await startStubbornPod('orphan');
    await sh('systemctl kill --kill-whom=main --signal=KILL tender-lend');
    await sh('systemctl disable --now tender-lend.timer tender-lend.service');
    await eventually(isAsFound);
    assert(!(await runs('orphan')));
  });
}
