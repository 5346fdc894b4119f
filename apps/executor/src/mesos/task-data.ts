import {
  Beat,
  formatOf,
  MesosRenewal,
  MesosTaskData,
  MesosTaskLost,
  newerFormatError,
  type Amounts,
} from '@tender/contracts';
import { orUndefined } from '@tender/host-os';
import type { TaskInfo } from '@tender/mesos';
import { sum } from '../pods/containers.js';

/** What all tasks of one executor share. */
export interface Assignment extends Pick<MesosTaskData, 'invitation' | 'terms'> {
  readonly agent: string;
}

export interface Delivery extends Assignment {
  /** What Mesos has granted the task, less the runtime's part. */
  readonly limits: Amounts;
}

const FORMAT = Math.max(...MesosTaskData.shape.format.values);
/** `size` is Mesos's unit in Kubernetes' terms. */
const LIMITED = [
  { name: 'cpus', resource: 'cpu', size: 1000 },
  { name: 'mem', resource: 'memory', size: 2 ** 20 },
];

/** What the task asks for, or what is wrong with it. A problem quotes nothing of the data, which holds a secret. */
export function readAssignment(task: TaskInfo, wallMs: number): Delivery | string {
  const value = decode(task.data);
  if (value === undefined) return "the task's data is not JSON";
  const newer = newerFormatError({
    what: "the task's data",
    found: formatOf(value),
    supported: FORMAT,
    remedy: 'Upgrade Tender on the agent.',
  });
  if (newer) return newer.message;
  const { data, error } = MesosTaskData.safeParse(value);
  if (error)
    return `in the task's data, ${error.issues[0]?.path.join('.') || 'the content'} is missing or wrong`;
  const { launch, invitation, terms, overhead = {} } = data;
  if (launch.id !== task.task_id.value) return `the task's data is that of the task ${launch.id}`;
  if (Date.parse(invitation.expiresAt) <= wallMs)
    return `the task's NATS credential expired at ${invitation.expiresAt}, by the agent's clock`;
  const agent = Beat.shape.agent.safeParse(task.agent_id.value).data;
  if (!agent) return "the agent's id is not 1 to 64 letters, digits, hyphens and underscores";
  return { agent, invitation, terms, limits: limitsOf(task, overhead) };
}

function limitsOf({ resources = [] }: TaskInfo, overhead: Amounts): Amounts {
  return Object.fromEntries(
    LIMITED.flatMap(({ name, resource, size }) => {
      // A name appears once for each reservation.
      const granted = sum(resources.map((entry) => (entry.name === name ? (entry.scalar?.value ?? 0) : 0)));
      const limit = Math.round(granted * size) - (overhead[resource] ?? 0);
      return limit > 0 ? [[resource, limit]] : [];
    }),
  );
}

/** Why one executor cannot serve both, if it cannot. */
export function conflictOf(first: Assignment, next: Assignment): string | undefined {
  const describe = ({ invitation, terms }: Assignment) =>
    `the ${terms.simulated ? 'simulated' : 'real'} Node ${invitation.node} of ${invitation.schedulerName}, ` +
    `allowing ${terms.allows.toSorted().join(', ') || 'no privileges'}`;
  const [ours, theirs] = [describe(first), describe(next)];
  return ours === theirs ? undefined : `the task is for ${theirs}, but this executor serves ${ours}`;
}

export const lostTaskIn = (message: string) => MesosTaskLost.safeParse(decode(message)).data?.lost;

export const renewalIn = (message: string) => MesosRenewal.safeParse(decode(message)).data?.invitation;

const decode = (base64 = '') =>
  orUndefined<unknown>(() => JSON.parse(Buffer.from(base64, 'base64').toString()));
