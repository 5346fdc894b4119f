import { startControlPlane, startNats } from '@tender/sandbox';
import { processOf, type Cluster } from '../cluster.js';
import type { ProcessTree } from '../measure/processes.js';
import { startService } from '../services.js';
import type { Race } from './race.js';

export const CONTROLLER_NAMES = ['tender', 'kube-controller-manager'] as const;
export type ControllerName = (typeof CONTROLLER_NAMES)[number];

/** Far more requests a second than any API server takes. */
const NO_LIMIT = 1_000_000;

export async function startStockControllers({ servers }: Cluster, names: readonly string[]): Promise<void> {
  await startControlPlane(servers, {
    controllerManager: true,
    controllerManagerFlags: [
      `--controllers=${names.join()}`,
      `--kube-api-qps=${NO_LIMIT}`,
      `--kube-api-burst=${NO_LIMIT}`,
    ],
  });
}

/** Each starts the one contender on a control plane that has no controllers, and gives its processes. */
export const START: Record<ControllerName, (cluster: Cluster, race: Race) => Promise<ProcessTree>> = {
  async tender(cluster, { service }) {
    const nats = await startNats(cluster.servers);
    return (await startService(cluster, nats, service, ['--replace-controllers'])).process;
  },

  async 'kube-controller-manager'(cluster, { stockControllers }) {
    await startStockControllers(cluster, stockControllers);
    return processOf(cluster, 'kube-controller-manager');
  },
};
