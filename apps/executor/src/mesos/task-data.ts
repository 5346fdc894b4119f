import { Beat, formatOf, MesosTaskData, MesosTaskLost, newerFormatError } from '@tender/contracts';
import type { TaskInfo } from '@tender/mesos';

/** What all tasks of one executor share. */
export interface Assignment extends Pick<MesosTaskData, 'invitation' | 'terms'> {
  readonly agent: string;
}

const FORMAT = MesosTaskData.shape.format.value;

/** What the task asks for, or what is wrong with it. A problem quotes nothing of the data, which holds a secret. */
export function readAssignment(task: TaskInfo, wallMs: number): Assignment | string {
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
  const { launch, invitation, terms } = data;
  if (launch.id !== task.task_id.value) return `the task's data is that of the task ${launch.id}`;
  if (Date.parse(invitation.expiresAt) <= wallMs)
    return `the task's NATS credential expired at ${invitation.expiresAt}, by the agent's clock`;
  const agent = Beat.shape.agent.safeParse(task.agent_id.value).data;
  if (!agent) return "the agent's id is not 1 to 64 letters, digits, hyphens and underscores";
  return { agent, invitation, terms };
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

function decode(base64 = ''): unknown {
  try {
    return JSON.parse(Buffer.from(base64, 'base64').toString());
  } catch {
    return undefined;
  }
}
