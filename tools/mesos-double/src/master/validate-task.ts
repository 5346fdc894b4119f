// Why a master refuses a task, apart from the room that it needs.
import { isDeepStrictEqual } from 'node:util';
import type { ExecutorSpec } from '../agent/executor.js';
import { amountsOf, contains, minus } from '../resources.js';
import type { Operation } from '../wire/calls.js';
import {
  can,
  type CommandInfo,
  type ExecutorInfo,
  type FrameworkInfo,
  type TaskInfo,
} from '../wire/messages.js';
import { readResources, resourceProblem } from '../wire/resource-format.js';
import { MIN_CPUS, MIN_MEM } from './allocator.js';

const MAX_ID_BYTES = 255;

const allResources = (task: TaskInfo) => [...task.resources, ...(task.executor?.resources ?? [])];

/** A fault that fails every task of the operation. */
export function operationProblem({ id, launch }: Operation): string | undefined {
  if (id) return "A LAUNCH operation must not have an 'id'";
  return launch.task_infos.flatMap(allResources).map(resourceProblem).find(Boolean);
}

export interface Setting {
  readonly frameworkId: string;
  readonly agentId: string;
  readonly role: string;
  readonly isIdTaken: boolean;
  /** The executor of the same id that lives on the agent. */
  readonly live?: ExecutorSpec;
}

export function taskProblem(task: TaskInfo, setting: Setting): string | undefined {
  const { task_id, agent_id, executor, command, kill_policy } = task;
  if (!isValidId(task_id.value)) return 'The task id is invalid';
  if (setting.isIdTaken) return 'The task id is in use';
  if (agent_id.value !== setting.agentId)
    return `The task names agent ${agent_id.value}, not that of the offer`;
  if ((kill_policy?.grace_period?.nanoseconds ?? 0) < 0) return 'The grace period is negative';
  if (readResources(task.resources).length === 0) return 'The task uses no resources';
  if (
    allResources(task).some(({ allocation_info }) => (allocation_info?.role ?? setting.role) !== setting.role)
  )
    return "A resource is allocated to another role than the offer's";
  if (!executor === !command) return "A task needs exactly one of 'executor' and 'command'";
  if (!executor) return "The double runs only tasks with an 'executor'";
  const ports = ({ resources }: TaskInfo | ExecutorInfo) =>
    readResources(resources).filter(({ name }) => name === 'ports');
  if (!contains(minus(ports(task), ports(executor)), ports(task))) return 'Task and executor share ports';
  return executorProblem(executor, setting);
}

function executorProblem(executor: ExecutorInfo, { frameworkId, role, live }: Setting): string | undefined {
  const { executor_id, type, framework_id, command, shutdown_grace_period } = executor;
  if (!isValidId(executor_id.value)) return 'The executor id is invalid';
  if (type && type !== 'CUSTOM') return "The executor's type must be CUSTOM";
  if ((framework_id?.value ?? frameworkId) !== frameworkId) return 'The executor names another framework';
  if ((shutdown_grace_period?.nanoseconds ?? 0) < 0) return "The executor's grace period is negative";
  if (!command) return "The executor has no 'command'";
  if (command.environment?.variables.some(({ value }) => value === undefined))
    return "A variable has no 'value'";
  if (!live) return undefined;
  const [ours, theirs] = [identityOf(executor, role), identityOf(live.info, live.role)];
  const differing = Object.keys(ours).filter((field) => !isDeepStrictEqual(ours[field], theirs[field]));
  return differing.length > 0
    ? `The executor differs from the live one in: ${differing.join(', ')}`
    : undefined;
}

function identityOf(executor: ExecutorInfo, role: string): Record<string, unknown> {
  const { type, name = '', source = '', data = '', container, discovery, command } = executor;
  const resources = unordered(readResources(executor.resources).map((pool) => [pool, role]));
  return {
    type,
    name,
    source,
    data,
    container,
    discovery,
    resources,
    command: command && commandIdentity(command),
  };
}

function commandIdentity({
  value = '',
  shell,
  user = '',
  arguments: args,
  uris,
  environment,
}: CommandInfo): unknown[] {
  return [
    value,
    shell,
    user,
    args,
    unordered(uris.map((uri) => [uri.value, uri.executable ?? false, uri.extract, uri.output_file ?? ''])),
    unordered(environment?.variables.map((variable) => [variable.name, variable.value]) ?? []),
  ];
}

const unordered = (items: unknown[]) => items.map((item) => JSON.stringify(item)).sort();

const isValidId = (id: string) =>
  !['', '.', '..'].includes(id) && Buffer.byteLength(id) <= MAX_ID_BYTES && !/[/\\\p{Cc}]/u.test(id);

/** What Mesos accepts in a task, although it is almost surely a mistake. */
export function likelyMistakes(
  task: TaskInfo,
  executor: ExecutorSpec['info'],
  framework: FrameworkInfo,
): string[] {
  const { cpus, mem } = amountsOf(readResources(executor.resources));
  const refined = can(framework, 'RESERVATION_REFINEMENT');
  const found: Record<string, boolean> = {
    [`the executor has less than ${MIN_CPUS} cpus or ${MIN_MEM} mem`]: cpus < MIN_CPUS || mem < MIN_MEM,
    'a shell command ignores its arguments': executor.command.shell && executor.command.arguments.length > 0,
    'a reservation is not in the format that was offered': allResources(task).some(
      ({ role = '*', reservations }) => (refined ? role !== '*' : reservations.length > 0),
    ),
  };
  return Object.keys(found).filter((text) => found[text]);
}
