// Two real control planes get the same seeded changes. One has kube-controller-manager's two controllers, and the
// other has Tender's service. TENDER_ENDPOINTS_ROUNDS and TENDER_ENDPOINTS_SEED give a longer or another history.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  checkEndpoints,
  eventually,
  node,
  Objects,
  readyPod,
  serviceOf,
  servicePath,
  startControllers,
  TenderProcess,
} from '@tender/harness';
import { KubeClient, loadKubeconfig } from '@tender/kube';
import { natsCredsFile, Servers, startControlPlane, startNats } from '@tender/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { publishedFacts } from './facts.js';
import { History } from './history.js';

const ROUNDS = Number(process.env.TENDER_ENDPOINTS_ROUNDS ?? 20);
const SEED = Number(process.env.TENDER_ENDPOINTS_SEED ?? 1);
const CHANGES_A_ROUND = 8;

/** Agreement means little unless the history reaches each of these. */
const FEATURES = [
  /^slice IPv6 .* p\d+ /,
  /^slice .* empty$/,
  /^slice .*headless.* p\d+ /,
  /^slice .*\[\] p\d+ /,
  /^slice .*:9090\//,
  /"ready":false,"serving":true,"terminating":true/,
  /"ready":true,"serving":false/,
  /^slice .*"hostname"/,
  /"forZones"/,
  /"forNodes"/,
  /notReadyAddresses/,
  /portless/,
];

async function dualStackCluster() {
  const folder = mkdtempSync(join(tmpdir(), 'tender-endpoints-'));
  const servers = await Servers.open(folder, { randomPorts: true });
  onTestFinished(async () => {
    await servers.stop(undefined, 'SIGKILL');
    rmSync(folder, { recursive: true });
  });
  const { kubeconfig } = await startControlPlane(servers, {
    controllerManager: false,
    apiServerFlags: ['--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112'],
  });
  const objects = new Objects(new KubeClient(loadKubeconfig(kubeconfig)));
  onTestFinished(() => objects.kube.close());
  return { servers, kubeconfig, objects };
}

async function withStock(): Promise<Objects> {
  const { servers, objects } = await dualStackCluster();
  await startControllers({ servers }, 'endpoints-controller', 'endpointslice-controller');
  return objects;
}

async function withTender(): Promise<Objects> {
  const { servers, kubeconfig, objects } = await dualStackCluster();
  const { url } = await startNats(servers);
  const tender = new TenderProcess([
    ...['run', 'endpoints', '--replace-controllers', '--kubeconfig', kubeconfig, '--http-port', '0'],
    ...['--nats-url', url, '--nats-creds-file', natsCredsFile(servers.dataDir)],
  ]);
  onTestFinished(async () => void (await tender.stop('SIGKILL')));
  await tender.ready();
  return objects;
}

/** Watches keep their order, so once this pod's new address is published, every earlier pod has been seen. */
async function caughtUp(objects: Objects, round: number): Promise<void> {
  const ip = `198.19.${round >> 8}.${round & 255}`;
  await objects.patchStatus({ pod: 'marker' }, { podIP: ip, podIPs: [{ ip }] });
  await eventually(() => checkEndpoints(objects, 'marker', [`${ip}:8080`]));
}

test(
  'Tender and kube-controller-manager publish the same',
  { timeout: 180_000 + ROUNDS * 5000 },
  async () => {
    const clusters = await Promise.all([withStock(), withTender()]);
    const [stock, tender] = clusters;
    for (const objects of clusters) {
      await objects.create(
        node('steady'),
        readyPod('marker', '192.0.2.1', { nodeName: 'steady', labels: { app: 'marker' } }),
        serviceOf('marker', { selector: { app: 'marker' } }),
      );
    }
    const history = new History(SEED);
    const seen = new Set<string>();
    let nudges = 0;
    for (let round = 1; round <= ROUNDS; round++) {
      const changes =
        round === 1 ? history.opening() : Array.from({ length: CHANGES_A_ROUND }, () => history.next());
      await Promise.all(
        clusters.map(async (objects) => {
          for (const change of changes) await change(objects);
          await caughtUp(objects, round);
        }),
      );
      await eventually(async () => {
        const [theirs, ours] = await Promise.all([
          publishedFacts(stock.kube, { liveOnly: true }),
          publishedFacts(tender.kube, { liveOnly: false }),
        ]);
        // The stock controllers overlook a Node's change and a pod's end until the Service changes. Tender gets no help.
        if (theirs.join() !== ours.join()) {
          const metadata = { annotations: { nudge: String(++nudges) } };
          await Promise.all(
            [...history.services].map((name) => stock.patch(servicePath(name), { metadata })),
          );
        }
        expect(ours, `seed ${SEED}, round ${round}`).toEqual(theirs);
        for (const fact of ours) seen.add(fact);
      });
    }
    console.log(`${ROUNDS} rounds agreed, on ${seen.size} distinct facts`);
    expect(FEATURES.filter((feature) => !seen.values().some((fact) => feature.test(fact)))).toEqual([]);
  },
);
