import assert from 'node:assert/strict';
import { PAYLOAD } from '../parts.js';
import { apply, flagsOf, insidePod, invite, processOf, reaches, serverOf, startCluster } from './cluster.js';
import { readHostState } from './host-state.js';
import { setUpStep, Background, eventually, sh, step } from './shell.js';
import {
  CLOSED,
  FROM_LAN,
  FROM_VPN,
  HOST_ON_VPN,
  INTERNET,
  LENT_ADDRESS,
  pageAt,
  removeFirewalls,
  VPN_PEER,
} from './stand-ins.js';

const NEIGHBOUR = CLOSED['a neighbour on the LAN'];
const PORT = 31007;

export function testUpgrade(): void {
  let found: Record<string, string>;
  let flags: string;
  let lend: Background;

  setUpStep(
    'under the release a pod reaches the LAN, its port is open everywhere, and the host routes',
    async () => {
      const settings = await startCluster();
      await removeFirewalls();
      found = await readHostState();
      flags = flagsOf({
        ...settings,
        cpu: '1',
        memory: '1Gi',
        invite: await invite('old'),
        address: LENT_ADDRESS,
      });
      lend = new Background('release', `node ${PAYLOAD}/release.mjs lend ${flags}`);
      await apply(serverOf('elder', { ports: [{ containerPort: 8080, hostPort: PORT }] }));
      await reaches('elder', { phase: 'Running' });
      await eventually(async () => assert.equal(await pageAt(`${HOST_ON_VPN}:${PORT}`, FROM_VPN), 'elder'));
      assert.equal(await pageAt(NEIGHBOUR, await insidePod('elder')), 'lan');
      assert.equal(await pageAt(VPN_PEER, FROM_LAN), 'vpn');
    },
  );

  step('this version takes the running pod over, and closes all three', async () => {
    const before = await processOf('elder');
    assert.equal(await lend.stop('SIGUSR2'), 0);
    lend = new Background('lend', `tender lend ${flags}`);
    await lend.says(/^lending /m);
    const pod = await insidePod('elder');
    assert.equal(await pageAt(`${LENT_ADDRESS}:${PORT}`, FROM_LAN), 'elder');
    assert.equal(await pageAt(INTERNET, pod), 'internet');
    assert.equal(await pageAt(`${HOST_ON_VPN}:${PORT}`, FROM_VPN), undefined);
    assert.equal(await pageAt(NEIGHBOUR, pod), undefined);
    assert.equal(await pageAt(VPN_PEER, FROM_LAN), undefined);

    await apply(serverOf('younger'));
    const { status } = await reaches('younger', { phase: 'Running' });
    await eventually(async () => assert.equal(await pageAt(`${status?.podIP}:8080`, pod), 'younger'));
    assert.equal(await processOf('elder'), before);
  });

  step("all is undone but the CNI plugins' shared chains", async () => {
    assert.equal(await lend.stop(), 0);
    assert.doesNotMatch(await sh('nft list ruleset 2>/dev/null'), /tender|10\.213\./);
    const { nftables, iptables } = found;
    assert.deepEqual({ ...(await readHostState()), nftables, iptables }, found);
  });
}
