import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { apply, AS_LENDER, flagsOf, invite, kubectl, podSpec, startCluster } from './cluster.js';
import { readHostState } from './host-state.js';
import { testDisk } from './lent-disk.js';
import { OWNERS_PORT, ownerServes, testPodNetwork } from './pod-network.js';
import { setUpStep, Background, sh, step } from './shell.js';
import { addFirewalls, ALLOWED, LENT_ADDRESS } from './stand-ins.js';

export function testLending(): void {
  let found: Record<string, string>;
  let settings: Record<string, string>;
  let lend: Background;
  const password = randomUUID();

  setUpStep('`sudo tender lend` works the first time, from the installed package', async () => {
    assert.equal(
      await sh('stat --file-system --format %T /sys/fs/cgroup; cat /proc/1/comm'),
      'cgroup2fs\nsystemd',
    );
    settings = { ...(await startCluster()), cpu: '1', memory: '1Gi' };
    await addFirewalls();
    await ownerServes(OWNERS_PORT);
    found = await readHostState();
    const flags = {
      ...settings,
      invite: await invite('desk'),
      address: LENT_ADDRESS,
      'allow-network': ALLOWED.range,
    };
    lend = new Background('lend', `${AS_LENDER} sudo tender lend ${flagsOf(flags)}`);
    await lend.says(/^lending /m);
  });

  step('a Job reads its Secret', async () => {
    const spec = {
      ...podSpec('cat /login/password', { volumeMounts: [{ name: 'login', mountPath: '/login' }] }),
      volumes: [{ name: 'login', secret: { secretName: 'login' } }],
    };
    await apply(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password } },
      {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'job' },
        spec: { backoffLimit: 0, template: { spec } },
      },
    );
    await kubectl('wait job/job --for=condition=Complete --timeout=6m');
    assert.equal(await kubectl('logs job/job'), password);
    assert.match(await sh("grep '^tender /run/tender-' /proc/mounts"), /\bnoswap\b/);
  });

  testPodNetwork();
  testDisk();

  step('the host is left as it was found', async () => {
    assert.notDeepEqual(await readHostState(), found);
    assert.equal(await lend.stop(), 0);
    assert.deepEqual(await readHostState(), found);
  });

  step("the Job's log outlives the loan", async () => assert.equal(await kubectl('logs job/job'), password));
}
