import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Invitation, Loan } from '@tender/contracts';
import { inviteHost } from '@tender/credentials';
import { createSimulatedRuntime, runExecutor } from '@tender/executor';
import { KubeClient, loadKubeconfig } from '@tender/kube';
import { COMMON_SETTINGS, createLogger } from '@tender/service';
import { processOf, type Cluster } from '../cluster.js';
import { inParallel } from '../in-parallel.js';
import type { ProcessTree } from '../measure/processes.js';
import { NODE_CAPACITY, SCHEDULER_NAME } from '../objects.js';

export const LEND_HOSTS_COMMAND = 'lend-hosts';

const INVITERS = 8;
const SIGN_INS_AT_ONCE = 4;

const LOAN: Loan = {
  resources: {
    cpu: NODE_CAPACITY.milliCpu,
    memory: NODE_CAPACITY.memoryMiB * 2 ** 20,
    pods: NODE_CAPACITY.pods,
  },
  ports: { from: 31_000, to: 32_000 },
  labels: {},
  allows: [],
  simulated: true,
  architecture: 'amd64',
};

/** The hosts get a process of their own, so that they never hold up the watch that times them. */
export async function startHosts(cluster: Cluster, count: number): Promise<ProcessTree> {
  const { servers, kubeconfig } = cluster;
  await servers.start({
    name: 'hosts',
    program: process.execPath,
    // This code runs from the bundle in dist/.
    args: [fileURLToPath(import.meta.url), LEND_HOSTS_COMMAND, servers.dataDir, kubeconfig, String(count)],
  });
  return processOf(cluster, 'hosts');
}

/** Invites the hosts, and lends them all from this process until it is killed or one of them ends. */
export async function lendHosts(dataDir: string, kubeconfig: string, count: string): Promise<never> {
  const kube = new KubeClient(loadKubeconfig(kubeconfig));
  const leaseNamespace = COMMON_SETTINGS.leaseNamespace.default;
  const invitations: Invitation[] = [];
  // All are invited first, because inviting waits for the disk, which would hold up running hosts' beats.
  await inParallel(Array(Number(count)).keys(), INVITERS, async (index) => {
    const node = `host-${index}`;
    invitations.push(
      await inviteHost({ dataDir, kube, schedulerName: SCHEDULER_NAME, leaseNamespace, node }),
    );
  });

  const log = createLogger('warn');
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const ended = Promise.withResolvers<never>();
  const connect = (invitation: Invitation) =>
    new Promise<void>((onReady) => {
      const { node } = invitation;
      runExecutor({
        invitation,
        loan: LOAN,
        folder: join(dataDir, 'hosts', node),
        createRuntime: createSimulatedRuntime,
        log: log.child({ node }),
        signal,
        onReady,
      }).then(() => ended.reject(new Error(`${node} was taken back`)), ended.reject);
    });
  // Signing in takes this thread a while. If all did so at once, their handshakes would time out.
  void inParallel(invitations, SIGN_INS_AT_ONCE, connect);
  return ended.promise;
}
