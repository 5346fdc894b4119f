import { urlToHttpOptions } from 'node:url';
import { tlsOptionsOf } from './agent-tls.js';
import type { OnInvalidMessage } from './errors.js';
import type { ExecutorEnvironment } from './executor-environment.js';
import type { ExecutorEvent } from './executor-messages.js';
import { newDispatcher, post, refusalOf, send, type Endpoint } from './http.js';
import type { MesosStatus, TaskInfo } from './objects.js';
import { readExecutorEvents } from './read-events.js';

/** What a subscription hands back, in case the agent has lost it. */
export interface Unacknowledged {
  readonly tasks: readonly TaskInfo[];
  readonly updates: readonly MesosStatus[];
}

/** An executor's side of the executor API. */
export class AgentClient {
  readonly #endpoint: Promise<Endpoint>;
  readonly #ids: object;

  constructor(environment: ExecutorEnvironment) {
    const { frameworkId, executorId } = environment;
    this.#ids = { framework_id: { value: frameworkId }, executor_id: { value: executorId } };
    this.#endpoint = endpointOf(environment);
  }

  /** The events of one subscription, until its stream ends. SUBSCRIBED need not come first, or at all. */
  async *subscribe(
    { tasks, updates }: Unacknowledged,
    signal: AbortSignal,
    onInvalidMessage: OnInvalidMessage,
  ): AsyncGenerator<ExecutorEvent, void> {
    const subscribe = {
      unacknowledged_tasks: tasks,
      unacknowledged_updates: updates.map((status) => ({ status })),
    };
    const endpoint = await this.#endpoint;
    const response = await post(endpoint, { ...this.#ids, type: 'SUBSCRIBE', subscribe }, signal);
    if (response.statusCode !== 200) throw await refusalOf(response, endpoint);
    yield* readExecutorEvents(response.body, onInvalidMessage);
  }

  /** The status needs a `uuid`, the same on each resend, and the source SOURCE_EXECUTOR. */
  async update(status: MesosStatus): Promise<void> {
    return send(await this.#endpoint, { ...this.#ids, type: 'UPDATE', update: { status } });
  }

  async close(): Promise<void> {
    return (await this.#endpoint).dispatcher.destroy();
  }
}

async function endpointOf({ agent, socket, tls, token }: ExecutorEnvironment): Promise<Endpoint> {
  const secure = tls && (await tlsOptionsOf(tls, urlToHttpOptions(agent).hostname ?? ''));
  return {
    url: agent,
    dispatcher: newDispatcher(socket ? { socketPath: socket } : secure),
    headers: token ? { authorization: `Bearer ${token}` } : {},
    secrets: token ? [token] : [],
  };
}
