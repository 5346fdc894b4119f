import type { V1Node } from '@kubernetes/client-node';
import type { KubeObject } from '@tender/contracts';
import { ignoring, path, type KubeClient } from '@tender/kube';
import { conditionsToRestore, isSimulated, newNode, renewedLease, type SimulatedNode } from './nodes.js';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/**
 * One heartbeat: registers the Node if it is missing, renews its Lease and restores its conditions.
 * Labels, taints, the cordon and capacity are the user's to change. Returns the Node as it was found.
 */
export async function keepNodeAlive(
  kube: KubeClient,
  simulated: SimulatedNode,
  signal: AbortSignal,
): Promise<V1Node> {
  const nodePath = path`/api/v1/nodes/${simulated.name}`;
  const node =
    (await kube.get<V1Node & KubeObject>(nodePath, { signal }).catch(ignoring(404))) ??
    (await kube.create<V1Node & KubeObject>('/api/v1/nodes', newNode(simulated, new Date()), { signal }));
  if (!isSimulated(node)) return node;

  const { uid } = node.metadata;
  const lease = renewedLease({ name: simulated.name, uid }, new Date());
  const renewed = await kube
    .patch(`${LEASES}/${simulated.name}`, 'merge', lease, { signal })
    .catch(ignoring(404));
  if (!renewed) await kube.create(LEASES, lease, { signal });

  const conditions = conditionsToRestore(node, new Date());
  if (conditions.length > 0) {
    await kube.patch(
      `${nodePath}/status`,
      'strategic',
      { metadata: { uid }, status: { conditions } },
      { signal },
    );
  }
  return node;
}
