import { isTerminal } from '../task.js';
import { readExecutorCall, type ExecutorCall } from '../wire/calls.js';
import { checkAccept, readCall, Refusal, type Exchange } from '../wire/endpoint.js';
import { EventStream } from '../wire/event-stream.js';
import { can, type TaskStatus } from '../wire/messages.js';
import type { Agent } from './agent.js';
import type { Executor } from './executor.js';

/** POST /api/v1/executor, with the checks in Mesos's order. */
export function serveExecutor(agent: Agent, exchange: Exchange): void {
  const { journal } = agent.world;
  const bearer = authenticate(agent, exchange);
  if (agent.phase === 'starting') throw new Refusal(503, 'Agent has not finished recovery', 'race');
  const call = readCall(exchange, readExecutorCall, journal);

  const problem = call.type === 'UPDATE' && statusProblem(call.update.status, call.executor_id.value);
  if (problem) throw new Refusal(400, problem);
  if (call.type === 'SUBSCRIBE') checkAccept(exchange);
  else if (agent.phase === 'recovering') throw new Refusal(503, 'Agent has not finished recovery', 'race');

  const executor = agent.executor(call.framework_id.value, call.executor_id.value);
  if (!executor || executor.state === 'ended')
    throw new Refusal(
      400,
      `Executor ${call.executor_id.value} of framework ${call.framework_id.value} cannot be found`,
      executor ? 'race' : 'violation',
    );
  if (bearer && bearer !== executor) throw new Refusal(403, 'The token is that of another executor');
  if (call.type === 'SUBSCRIBE')
    return subscribe(agent, executor, call.subscribe, new EventStream(exchange.response));
  if (executor.state === 'registering') throw new Refusal(403, 'Executor is not subscribed');
  if (call.type === 'UPDATE') update(agent, executor, call.update.status);
  if (call.type === 'MESSAGE') agent.uplink.message(agent, executor, call.message.data);
}

function authenticate(agent: Agent, { request }: Exchange): Executor | undefined {
  if (!agent.world.options.executorTokens) return undefined;
  const bearer = agent.executors.find(({ token }) => request.headers.authorization === `Bearer ${token}`);
  if (bearer) return bearer;
  throw new Refusal(401, 'Missing or wrong token', 'violation', {
    'WWW-Authenticate': 'Bearer realm="mesos-agent-executor"',
  });
}

function statusProblem(status: TaskStatus, executorId: string): string | undefined {
  if (!status.uuid) return "Expecting 'uuid' to be present";
  if ((status.executor_id?.value ?? executorId) !== executorId) return 'The status names another executor';
  if (status.source !== 'SOURCE_EXECUTOR') return 'The source of a status must be SOURCE_EXECUTOR';
  return status.state === 'TASK_STAGING' ? 'An executor may not send TASK_STAGING' : undefined;
}

function subscribe(
  agent: Agent,
  executor: Executor,
  body: ExecutorCall<'SUBSCRIBE'>['subscribe'],
  stream: EventStream,
): void {
  const { journal } = agent.world;
  if (!executor.isWanted) {
    stream.send({ type: 'SHUTDOWN' });
    return stream.end();
  }
  executor.attach(stream);
  for (const { status } of body.unacknowledged_updates) {
    const problem = statusProblem(status, executor.id);
    if (problem) journal.violation(`an unacknowledged update of ${status.task_id.value}: ${problem}`);
    else update(agent, executor, status);
  }
  executor.send({
    type: 'SUBSCRIBED',
    subscribed: {
      executor_info: executor.spec.info,
      framework_info: executor.spec.framework,
      agent_info: {
        id: { value: agent.id },
        hostname: agent.hostname,
        port: agent.listeners.port.port,
        attributes: agent.attributes,
      },
      container_id: { value: executor.containerId },
    },
  });
  const received = body.unacknowledged_tasks.map(({ task_id }) => task_id.value);
  for (const task of agent.tasksOf(executor)) {
    if (task.state !== 'TASK_STAGING' || executor.queued.has(task) || received.includes(task.id)) continue;
    journal.race(`executor ${executor.id} subscribed without task ${task.id}, which was sent to it`);
    agent.declare(task, {
      state: 'TASK_DROPPED',
      reason: 'REASON_AGENT_RESTARTED',
      message: 'Task launched during agent restart',
    });
  }
  agent.deliver(executor);
}

function update(agent: Agent, executor: Executor, status: TaskStatus): void {
  const { journal } = agent.world;
  const { frameworkId, framework } = executor.spec;
  const { task_id, uuid, state } = status;
  const what = `${state} of task ${task_id.value}`;
  if ((status.agent_id?.value ?? agent.id) !== agent.id)
    return journal.violation(`${what} names another agent`);
  if (state === 'TASK_KILLING' && !can(framework, 'TASK_KILLING_STATE'))
    journal.violation(`${what} needs the capability TASK_KILLING_STATE`);

  const task = agent.task(frameworkId, task_id.value);
  const earlier = task ?? journal.tasks.findLast(({ id }) => id === task_id.value);
  const first = earlier?.updates.find((known) => known.status.uuid === uuid)?.status;
  if (first?.state === state) journal.race(`${what} was sent again`);
  else if (first) journal.violation(`${what} repeats the uuid of ${first.state}`);
  else if (!task) journal.violation(`${what}: the agent has no such task`);
  else if (isTerminal(task.state)) journal.violation(`${what} comes after ${task.state}`);
  else agent.enqueue(task, status);

  if (task) executor.send({ type: 'ACKNOWLEDGED', acknowledged: { task_id, uuid } });
  else
    agent.uplink.update(agent, frameworkId, {
      status: agent.completed(status, executor),
      sent: 0,
      acknowledged: false,
    });
}
