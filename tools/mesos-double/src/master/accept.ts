import { msBetween } from '@tender/time';
import type { ExecutorSpec } from '../agent/executor.js';
import { contains, describe, minus, sum, type Resources } from '../resources.js';
import { Task, type StatusChange } from '../task.js';
import type { SchedulerCall } from '../wire/calls.js';
import type { Reason, Resource, TaskInfo } from '../wire/messages.js';
import { readResources } from '../wire/resource-format.js';
import type { Framework } from './framework.js';
import type { Master } from './master.js';
import type { Offer } from './offer-tracker.js';
import { operationProblem, likelyMistakes, taskProblem } from './validate-task.js';

type Accept = SchedulerCall<'ACCEPT'>['accept'];

export function accept(
  master: Master,
  framework: Framework,
  { offer_ids, operations, filters }: Accept,
): void {
  const offer = takeOffers(
    master,
    framework,
    offer_ids.map(({ value }) => value),
  );
  if (!offer) {
    for (const info of operations.flatMap(({ launch }) => launch.task_infos))
      refuse(master, framework, info, {
        state: 'TASK_DROPPED',
        reason: 'REASON_INVALID_OFFERS',
        message: 'Task launched with invalid offers',
      });
    return;
  }
  let left = offer.resources;
  for (const operation of operations) {
    const problem = operationProblem(operation);
    for (const info of operation.launch.task_infos) {
      if (problem) reject(master, framework, info, problem);
      else left = minus(left, launch(master, { ...offer, resources: left }, info));
    }
  }
  master.allocator.offers.refuse({ ...offer, resources: left }, filters);
}

/** The offers as one, if all are good. Those that are good are used up in any case. */
function takeOffers(
  { allocator, faults, world: { journal } }: Master,
  framework: Framework,
  ids: string[],
): Offer | undefined {
  if (faults.acceptsToRescind > 0) {
    faults.acceptsToRescind--;
    allocator.offers.rescind(({ id }) => ids.includes(id));
  }
  const offers = ids.flatMap((id) => allocator.offers.take(framework, id, 'ACCEPT') ?? []);
  const [first] = offers.sort((a, b) => msBetween(b.madeAt, a.madeAt));
  const mixed = offers.some(({ member, role }) => member !== first?.member || role !== first.role);
  if (ids.length === 0) journal.violation('ACCEPT names no offer');
  if (mixed) journal.violation('ACCEPT names offers of several agents or roles');
  if (!first || mixed || offers.length < ids.length) return undefined;
  return { ...first, resources: sum(...offers.map(({ resources }) => resources)) };
}

/** Returns what the task took from the offer. */
function launch(master: Master, offer: Offer, given: TaskInfo): Resources {
  const {
    framework,
    role,
    member: { agent },
  } = offer;
  const { journal, options } = master.world;
  const last = given.executor && agent.executor(framework.id, given.executor.executor_id.value);
  const live = last?.end ? undefined : last?.spec;

  const user = given.executor?.command?.user ?? framework.info.user;
  if (options.authorizedUsers && !options.authorizedUsers.includes(user))
    return reject(
      master,
      framework,
      given,
      `Not authorized to launch as user '${user}'`,
      'REASON_TASK_UNAUTHORIZED',
    );
  const isIdTaken = master.registry.isTaskIdTaken(framework, given.task_id.value);
  const problem = taskProblem(given, { frameworkId: framework.id, agentId: agent.id, role, isIdTaken, live });
  if (problem || !given.executor?.command) return reject(master, framework, given, problem ?? 'No command');

  const allocated = (resources: Resource[]) =>
    resources.map((resource) => ({ ...resource, allocation_info: { role } }));
  const executor: ExecutorSpec = {
    frameworkId: framework.id,
    framework: framework.info,
    role,
    resources: readResources(given.executor.resources),
    info: {
      ...given.executor,
      command: given.executor.command,
      framework_id: { value: framework.id },
      resources: allocated(given.executor.resources),
    },
  };
  const own = readResources(given.resources);
  const needed = live ? own : sum(own, executor.resources);
  if (!contains(offer.resources, needed)) {
    // The framework could not know that it would have to pay for the executor again.
    const justEnded = last?.end && last.end.at >= offer.madeAt && contains(offer.resources, own);
    const message = `Task and new executor need ${describe(needed)}, but the offer has ${describe(offer.resources)} left`;
    return reject(master, framework, given, message, 'REASON_TASK_INVALID', justEnded ? 'race' : 'violation');
  }
  for (const text of likelyMistakes(given, executor.info, framework.info))
    journal.violation(`task ${given.task_id.value}: ${text}`);

  const task = new Task(
    framework.id,
    { ...given, resources: allocated(given.resources), executor: executor.info },
    own,
    journal,
  );
  framework.executorIds.add(executor.info.executor_id.value);
  const drop = master.faults.launchesToDrop.shift();
  if (!drop) agent.launch(task, executor);
  else if (!drop.silently)
    framework.declare(task, {
      state: 'TASK_DROPPED',
      reason: 'REASON_AGENT_DISCONNECTED',
      message: 'Agent disconnected',
    });
  return needed;
}

function reject(
  master: Master,
  framework: Framework,
  info: TaskInfo,
  message: string,
  reason: Reason = 'REASON_TASK_INVALID',
  fault: 'violation' | 'race' = 'violation',
): Resources {
  master.world.journal[fault](`task ${info.task_id.value}: ${message}`);
  refuse(master, framework, info, { state: 'TASK_ERROR', reason, message });
  return [];
}

function refuse({ world }: Master, framework: Framework, info: TaskInfo, change: StatusChange): void {
  if (info.executor) framework.executorIds.add(info.executor.executor_id.value);
  framework.declare(new Task(framework.id, info, [], world.journal), change);
}
