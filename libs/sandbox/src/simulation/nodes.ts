import type { V1Node, V1NodeCondition } from '@kubernetes/client-node';
import { HEALTH_TAINTS, NAMES } from '@tender/contracts';

export const SIMULATED_LABEL = NAMES.simulatedLabel;

export interface SimulatedNode {
  readonly name: string;
  readonly zone: string;
  readonly hostIP: string;
}

/** Their addresses, like their pods', are from 198.18.0.0/15, which is set aside for benchmarks. */
export const SIMULATED_NODES: readonly SimulatedNode[] = ['a', 'b', 'c'].map((letter, index) => ({
  name: `simulated-${letter}`,
  zone: `zone-${letter}`,
  hostIP: `198.18.0.${index + 1}`,
}));

const CAPACITY = { cpu: '8', memory: '32Gi', 'ephemeral-storage': '100Gi', pods: '110' };
const HEALTHY = { Ready: 'True', MemoryPressure: 'False', DiskPressure: 'False', PIDPressure: 'False' };

/** It has no addresses, so `kubectl logs` and `exec` fail at once instead of connecting to an unrelated host. */
export function newNode({ name, zone }: SimulatedNode, now: Date): V1Node {
  const labels = {
    [SIMULATED_LABEL]: 'true',
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/region': 'sandbox',
    'topology.kubernetes.io/zone': zone,
  };
  return {
    metadata: { name, labels },
    status: { capacity: CAPACITY, allocatable: CAPACITY, conditions: conditionsToRestore({}, now) },
  };
}

export function isSimulated(node: V1Node): boolean {
  return node.metadata?.labels?.[SIMULATED_LABEL] === 'true';
}

/** The healthy conditions that the node lacks, for example after missed heartbeats. */
export function conditionsToRestore(node: V1Node, now: Date): V1NodeCondition[] {
  return Object.entries(HEALTHY)
    .filter(
      ([type, status]) => !node.status?.conditions?.some((has) => has.type === type && has.status === status),
    )
    .map(([type, status]) => ({
      type,
      status,
      reason: 'Simulated',
      message: 'This node is simulated, and runs no containers.',
      lastHeartbeatTime: now,
      lastTransitionTime: now,
    }));
}

/** Whether the controller manager agrees that the node is healthy. A user's cordon or taint is ignored. */
export function isHealthy(node: V1Node, now: Date): boolean {
  const tainted = node.spec?.taints?.some(({ key }) => HEALTH_TAINTS.includes(key));
  return !tainted && conditionsToRestore(node, now).length === 0;
}
