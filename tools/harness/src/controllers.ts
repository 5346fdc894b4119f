import { startControlPlane } from '@tender/sandbox';
import type { TestCluster } from './test-cluster.js';

/** Runs these controllers of the real kube-controller-manager. While one runs, this does nothing. */
export async function startControllers({ servers }: TestCluster, ...names: string[]): Promise<void> {
  await startControlPlane(servers, {
    controllerManager: true,
    controllerManagerFlags: [`--controllers=${names.join()}`],
  });
}

export function stopControllers({ servers }: TestCluster): Promise<void> {
  return servers.stop('kube-controller-manager', 'SIGKILL');
}
