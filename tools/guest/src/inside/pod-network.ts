import assert from 'node:assert/strict';
import { apply, getPod, insidePod, podOf, podSpec, reaches, serverOf } from './cluster.js';
import { eventually, sh, step } from './shell.js';
import {
  addFirewalls,
  ALLOWED,
  BLOCKED_BY_OWNER,
  CLOSED,
  FROM_LAN,
  FROM_VPN,
  HOST_ON_VPN,
  INTERNET,
  LAN_NAME_SERVER,
  LENT_ADDRESS,
  pageAt,
  removeFirewalls,
  useNameServer,
  VPN_PEER,
} from './stand-ins.js';

/** The owner serves this one from before the loan, and it is the lowest that is lent. */
export const OWNERS_PORT = 31000;
const WEB_PORT = 31005;
const SOON_MS = 90_000;

export const ownerServes = (port: number) => sh(`busybox httpd -p ${port} -h /srv/host >/dev/null 2>&1`);
const ownerStops = (port: number) => sh(`kill $(pgrep --full '^busybox httpd -p ${port} ')`);

const shows = (page: string, address: string, via: string) =>
  eventually(async () => assert.equal(await pageAt(address, via), page, address), SOON_MS);

const addressOf = async (name: string, namespace?: string) =>
  `${(await reaches(name, { phase: 'Running' }, namespace)).status?.podIP}:8080`;

async function assertClosedToPods(): Promise<void> {
  const pod = await insidePod('peer');
  const closed = {
    ...CLOSED,
    "the pods' gateway": '10.213.0.1',
    "another namespace's pod": await addressOf('stranger', 'other'),
  };
  for (const [what, address] of Object.entries(closed)) {
    assert(await pageAt(address), `the host itself does not reach ${what}`);
    assert.equal(await pageAt(address, pod), undefined, `a pod reaches ${what}`);
    console.log(`    refused: ${what}`);
  }
}

export function testPodNetwork(): void {
  step(
    'a host port is reached from the LAN through firewalls that drop, and only on the lent address',
    async () => {
      const readinessProbe = { tcpSocket: { port: 8080 }, timeoutSeconds: 10 };
      await apply(
        serverOf('web', { ports: [{ containerPort: 8080, hostPort: WEB_PORT }], readinessProbe }),
        serverOf(
          'peer',
          { ports: [{ containerPort: 8080 }] },
          { annotations: { 'scheduling.tender/host-ports': 'assign' } },
        ),
        serverOf('stranger', {}, { namespace: 'other' }),
      );
      await reaches('web', { containerStatuses: [{ ready: true }] });
      await shows('web', `${LENT_ADDRESS}:${WEB_PORT}`, FROM_LAN);
      assert.equal(await pageAt(`${LENT_ADDRESS}:${WEB_PORT}`), 'web');
      assert.equal(await pageAt(HOST_ON_VPN, FROM_VPN), 'host');
      assert.equal(await pageAt(`${HOST_ON_VPN}:${WEB_PORT}`, FROM_VPN), undefined);
    },
  );

  step(
    "a port that the owner uses is not given to a pod, and one that the owner opens later is the owner's",
    async () => {
      await addressOf('peer');
      assert.match(
        (await getPod('peer')).metadata.annotations?.['scheduling.tender/ports'] ?? '',
        /"hostPort":31001\b/,
      );
      await shows('peer', `${LENT_ADDRESS}:31001`, FROM_LAN);
      assert.equal(await pageAt(`${LENT_ADDRESS}:${OWNERS_PORT}`, FROM_LAN), 'host');
      await ownerServes(WEB_PORT);
      assert.equal(await pageAt(`${LENT_ADDRESS}:${WEB_PORT}`, FROM_LAN), 'host');
      await ownerStops(WEB_PORT);
      await shows('web', `${LENT_ADDRESS}:${WEB_PORT}`, FROM_LAN);
    },
  );

  step("a pod reaches the internet, the allowed range and its own namespace's pods", async () => {
    const pod = await insidePod('peer');
    await shows('internet', INTERNET, pod);
    await shows('internet', ALLOWED.address, pod);
    await shows('web', await addressOf('web'), pod);
    await shows('web', `${LENT_ADDRESS}:${WEB_PORT}`, pod);
    await shows('peer', `${LENT_ADDRESS}:31001`, pod);
  });

  step(
    "a pod resolves names through a server on the host's loopback, and follows the host to another",
    async () => {
      const pod = await insidePod('peer');
      await shows('internet', 'first.test', pod);
      useNameServer(LAN_NAME_SERVER);
      await shows('internet', 'second.test', pod).finally(() => useNameServer('127.0.0.1'));
    },
  );

  step("the owner's own rule comes first", async () => {
    assert.equal(await pageAt(BLOCKED_BY_OWNER), 'internet');
    assert.equal(await pageAt(BLOCKED_BY_OWNER, await insidePod('peer')), undefined);
  });

  step('each other destination is refused, also when the owner has flushed every firewall', async () => {
    await removeFirewalls();
    assert.equal(await sh('nft list tables'), 'table inet tender');
    await shows('internet', BLOCKED_BY_OWNER, await insidePod('peer'));
    await assertClosedToPods();
    assert.equal(await pageAt(`${LENT_ADDRESS}:${WEB_PORT}`, await insidePod('stranger')), undefined);
  });

  step('the host routes for nobody else, until its owner wants it to', async () => {
    const podRoute = (verb: string) => sh(`ip -netns vpn route ${verb} 10.213.0.0/16 via ${HOST_ON_VPN}`);
    await podRoute('add');
    assert.equal(await pageAt(await addressOf('web'), FROM_VPN), undefined);
    await podRoute('delete');
    assert.equal(await sh('sysctl -n net.ipv4.ip_forward'), '0');
    assert.equal(await pageAt(VPN_PEER, FROM_LAN), undefined);
    await sh('sysctl -w net.ipv4.ip_forward=1');
    await shows('vpn', VPN_PEER, FROM_LAN);
    await sh('sysctl -w net.ipv4.ip_forward=0');
    await shows('internet', INTERNET, await insidePod('peer'));
    assert.equal(await pageAt(VPN_PEER, FROM_LAN), undefined);
  });

  step('the table comes back when its owner is killed, and pods pass firewalls that come back', async () => {
    await sh('kill -KILL $(pgrep --exact nft --oldest)');
    await addFirewalls();
    await shows('web', `${LENT_ADDRESS}:${WEB_PORT}`, FROM_LAN);
    assert.equal(await pageAt(LENT_ADDRESS, await insidePod('peer')), undefined);
  });

  step("no image is pulled from the host's or its LAN's registries", async () => {
    // The web servers are no registries, so a pull that gets through fails on their answer.
    const registries = { loopback: '127.0.0.1', lan: CLOSED['a neighbour on the LAN'], public: INTERNET };
    const pods = Object.entries(registries).map(([name, host]) =>
      podOf(name, podSpec('', { image: `${host}:80/app:1` })),
    );
    await apply(...pods);
    for (const name of Object.keys(registries)) {
      const message = await eventually(async () => {
        const waiting = (await getPod(name)).status?.containerStatuses?.[0]?.state?.waiting;
        assert.match(waiting?.message ?? '', /failed to/);
        return waiting?.message ?? '';
      });
      assert.equal(message.includes('connection refused'), name !== 'public', message);
    }
  });
}
