import { z } from 'zod';
import { NAMES } from '../names.js';
import type { PodRef } from '../pod-ref.js';
import { PortMappings, type PortMapping } from './loan.js';

/** It is safe as a file name. */
export const TaskId = z.string().regex(/^[0-9a-zA-Z][-\w]{0,127}\.\w{1,64}$/, 'must be UID.VERSION');

export const taskIdOf = ({ uid, version }: Pick<PodRef, 'uid' | 'version'>) => `${uid}.${version}`;

export function podOfTask(taskId: string): Pick<PodRef, 'uid' | 'version'> {
  const [uid = '', version = ''] = taskId.split('.');
  return { uid, version };
}

/** What a Binding records on a pod, from which a new relay rebuilds its tasks. */
export interface TaskRecord {
  readonly taskId: string;
  readonly agent: string;
  readonly ports: readonly PortMapping[];
}

const FORMAT = '1';

export function annotationsOfTask({ taskId, agent, ports }: TaskRecord): Record<string, string> {
  return {
    [NAMES.formatAnnotation]: FORMAT,
    [NAMES.taskAnnotation]: taskId,
    [NAMES.agentAnnotation]: agent,
    [NAMES.portsAnnotation]: JSON.stringify(ports),
  };
}

/** The record, or what is wrong with it, or nothing if the pod has none. */
export function readTaskRecord(
  uid: string,
  annotations: Readonly<Record<string, string>> = {},
): TaskRecord | { damage: string } | undefined {
  const {
    [NAMES.taskAnnotation]: taskId,
    [NAMES.agentAnnotation]: agent,
    [NAMES.portsAnnotation]: ports,
  } = annotations;
  if (taskId === undefined && agent === undefined && ports === undefined) return undefined;
  if (annotations[NAMES.formatAnnotation] !== FORMAT)
    return { damage: `${NAMES.formatAnnotation} is not ${FORMAT}` };
  if (!taskId || !TaskId.safeParse(taskId).success || podOfTask(taskId).uid !== uid)
    return { damage: `${NAMES.taskAnnotation} does not name a task of this pod` };
  if (!agent) return { damage: `${NAMES.agentAnnotation} is missing` };
  try {
    return { taskId, agent, ports: PortMappings.parse(JSON.parse(ports ?? '')) };
  } catch {
    return { damage: `${NAMES.portsAnnotation} is not a list of ports` };
  }
}
