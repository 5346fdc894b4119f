import { msFromNow, now } from '@tender/async';
import type { Agent } from './agent.js';

/** The agent's process ends. Executors of checkpointing frameworks run on. */
export function crash(agent: Agent): void {
  agent.phase = 'down';
  agent.listeners.close();
  for (const executor of agent.liveExecutors()) {
    if (!executor.spec.framework.checkpoint)
      executor.destroy({ state: 'TASK_LOST', reason: 'REASON_AGENT_RESTARTED' });
    else if (executor.state === 'running') executor.state = 'registering';
  }
}

/** The process starts again, and waits for its executors. */
export async function recover(agent: Agent): Promise<void> {
  const { timers, times } = agent.world;
  if (agent.phase !== 'down') throw new Error(`${agent.hostname} is not down`);
  agent.phase = 'starting';
  await agent.listeners.open();
  await timers.wait(times.agentRecoveryMs);

  agent.phase = 'recovering';
  const deadline = msFromNow(times.executorReregistrationMs);
  const absent = () => agent.liveExecutors().filter(({ state }) => state === 'registering');
  while (absent().length > 0 && now() < deadline) await timers.wait(times.allocationMs);
  for (const executor of absent())
    executor.destroy({
      state: 'TASK_GONE',
      reason: 'REASON_EXECUTOR_REREGISTRATION_TIMEOUT',
      message: 'Executor did not reregister in time',
    });
  // So that an executor which has just subscribed meets the 503 for its updates.
  await timers.wait(times.agentRecoveryMs);
  agent.phase = 'serving';
}
