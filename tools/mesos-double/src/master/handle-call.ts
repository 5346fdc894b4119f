import type { Executor } from '../agent/executor.js';
import type { Filters, SchedulerCall, SchedulerCallType } from '../wire/calls.js';
import { accept } from './accept.js';
import type { Framework } from './framework.js';
import type { Master } from './master.js';
import type { OfferTracker } from './offer-tracker.js';
import { reconcile } from './reconcile.js';

/** Carries out a call that has passed the HTTP checks. */
export function handleCall(
  master: Master,
  framework: Framework,
  call: SchedulerCall<Exclude<SchedulerCallType, 'SUBSCRIBE'>>,
): void {
  const { offers, inverseOffers } = master.allocator;
  const answer = (tracker: OfferTracker, ids: readonly { value: string }[], filters: Filters) => {
    if (ids.length === 0) master.world.journal.violation(`${call.type} names no offer`);
    for (const { value } of ids) {
      const offer = tracker.take(framework, value, call.type);
      if (offer) tracker.refuse(offer, filters);
    }
  };
  switch (call.type) {
    case 'ACCEPT':
      return accept(master, framework, call.accept);
    case 'DECLINE':
      return answer(offers, call.decline.offer_ids, call.decline.filters);
    case 'ACCEPT_INVERSE_OFFERS':
      return answer(
        inverseOffers,
        call.accept_inverse_offers.inverse_offer_ids,
        call.accept_inverse_offers.filters,
      );
    case 'DECLINE_INVERSE_OFFERS':
      return answer(
        inverseOffers,
        call.decline_inverse_offers.inverse_offer_ids,
        call.decline_inverse_offers.filters,
      );
    case 'SUPPRESS':
      return namedRoles(master, framework, call.type, call.suppress?.roles).forEach((role) =>
        framework.suppressed.add(role),
      );
    case 'REVIVE':
      return revive(master, framework, namedRoles(master, framework, call.type, call.revive?.roles));
    case 'KILL':
      return kill(master, framework, call.kill);
    case 'ACKNOWLEDGE':
      return acknowledge(master, framework, call.acknowledge);
    case 'RECONCILE':
      return reconcile(master.registry, framework, call.reconcile.tasks);
    case 'MESSAGE':
      return addressee(master, framework, call.type, call.message)?.send({
        type: 'MESSAGE',
        message: { data: call.message.data },
      });
    case 'SHUTDOWN':
      return addressee(master, framework, call.type, call.shutdown)?.shutDown();
    case 'TEARDOWN':
      return master.remove(framework);
  }
}

/** One role that is not the framework's voids the whole call. */
function namedRoles(
  { world }: Master,
  framework: Framework,
  call: string,
  roles: readonly string[] = [],
): readonly string[] {
  const foreign = roles.find((role) => !framework.roles.includes(role));
  if (foreign === undefined) return roles.length > 0 ? roles : framework.roles;
  world.journal.violation(`${call} names role '${foreign}', which is not subscribed`);
  return [];
}

function revive({ allocator }: Master, framework: Framework, roles: readonly string[]): void {
  if (roles.length === 0) return;
  for (const role of roles) framework.suppressed.delete(role);
  allocator.offers.clearFilters((filter) => filter.framework === framework && roles.includes(filter.role));
  allocator.inverseOffers.clearFilters((filter) => filter.framework === framework);
  allocator.allocate();
}

function kill(
  { registry, world: { journal } }: Master,
  framework: Framework,
  body: SchedulerCall<'KILL'>['kill'],
): void {
  const task = registry.tasksOf(framework).find(({ id }) => id === body.task_id.value);
  if (!task) return reconcile(registry, framework, [body]);
  if ((body.agent_id?.value ?? task.agentId) !== task.agentId)
    return journal.violation(`KILL of ${task.id} names the wrong agent`);
  const agent = registry.reachable(task.agentId);
  if (agent) agent.kill(task, body.kill_policy);
  else journal.race(`KILL of ${task.id} was lost, because its agent is away`);
}

function acknowledge(
  { registry, membership, world: { journal } }: Master,
  framework: Framework,
  { agent_id, task_id, uuid }: SchedulerCall<'ACKNOWLEDGE'>['acknowledge'],
): void {
  const what = `ACKNOWLEDGE for task ${task_id.value}`;
  if (!membership.wasForwarded(agent_id.value, task_id.value, uuid))
    return journal.violation(`${what} has an agent or uuid that no update had`);
  const agent = registry.reachable(agent_id.value);
  if (!agent) journal.race(`${what} was lost, because its agent is away`);
  else if (!agent.acknowledge(framework.id, task_id.value, uuid)) journal.race(`${what} answers a duplicate`);
}

function addressee(
  { registry, world: { journal } }: Master,
  framework: Framework,
  call: 'MESSAGE' | 'SHUTDOWN',
  { agent_id, executor_id }: SchedulerCall<'SHUTDOWN'>['shutdown'],
): Executor | undefined {
  const executor = registry.reachable(agent_id.value)?.executor(framework.id, executor_id.value);
  if (executor?.state === 'running' || (executor?.isWanted && call === 'SHUTDOWN')) return executor;
  // A framework that has launched nothing here may know the executor from an earlier run of the double.
  const { executorIds } = framework;
  const couldHaveRun =
    registry.members.has(agent_id.value) && (executorIds.size === 0 || executorIds.has(executor_id.value));
  journal[couldHaveRun ? 'race' : 'violation'](
    `${call} did not reach executor ${executor_id.value} on agent ${agent_id.value}`,
  );
  return undefined;
}
