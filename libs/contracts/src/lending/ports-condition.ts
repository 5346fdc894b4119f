import { z } from 'zod';
import { conditionOf, type Pod } from '@tender/kube-model';
import { NAMES } from '../names.js';
import { PortMappings, type PortMapping } from './loan.js';

// Whoever may edit a pod may edit its annotations, but not its status. So Services follow this condition.

const Message = z.object({ format: z.literal(1), ports: PortMappings });

export const portsCondition = (ports: readonly PortMapping[]) => ({
  type: NAMES.portsCondition,
  status: 'True',
  reason: 'Launched',
  message: JSON.stringify({ format: 1, ports }),
});

/** The host ports that the relay recorded, or what is wrong with the record, or nothing if the pod has none. */
export function readPortsCondition(
  pod: Pod,
): { ports: readonly PortMapping[] } | { damage: string } | undefined {
  const condition = conditionOf(pod, NAMES.portsCondition);
  if (!condition) return undefined;
  try {
    return { ports: Message.parse(JSON.parse(condition.message ?? '')).ports };
  } catch {
    return { damage: `the condition ${NAMES.portsCondition} cannot be read` };
  }
}
