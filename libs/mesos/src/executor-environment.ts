import { z } from 'zod';
import { readAgentTls, type AgentTls } from './agent-tls.js';

const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  ms: 1,
  secs: 1000,
  mins: 60_000,
  hrs: 3_600_000,
  days: 86_400_000,
  weeks: 604_800_000,
};

const Milliseconds = z.string().transform((text, context) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([a-z]+)$/.exec(text) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? NaN);
  if (Number.isNaN(ms)) context.addIssue(`is "${text}", not a duration such as 5secs`);
  return ms;
});

const Text = z.string('is not set').min(1, 'is empty');

const Variables = z.object({
  MESOS_FRAMEWORK_ID: Text,
  MESOS_EXECUTOR_ID: Text,
  MESOS_AGENT_ENDPOINT: Text.regex(/^[^/@\s]+:\d+$/, 'is not ADDRESS:PORT').refine(
    (endpoint) => URL.canParse(`http://${endpoint}`),
    'is not ADDRESS:PORT',
  ),
  MESOS_SLAVE_PID: Text.regex(/^[^/@\s]+@/, 'is not ID@ADDRESS:PORT').optional(),
  MESOS_DOMAIN_SOCKET: Text.optional(),
  MESOS_SANDBOX: Text,
  MESOS_CHECKPOINT: z.enum(['0', '1'], 'is not 0 or 1'),
  MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD: Milliseconds.prefault('5secs'),
  MESOS_RECOVERY_TIMEOUT: Milliseconds.prefault('15mins'),
  MESOS_SUBSCRIPTION_BACKOFF_MAX: Milliseconds.prefault('2secs'),
  MESOS_EXECUTOR_AUTHENTICATION_TOKEN: z.string().optional(),
});

/** What an agent tells the executor that it starts. */
export interface ExecutorEnvironment {
  readonly frameworkId: string;
  readonly executorId: string;
  /** Of the executor API. */
  readonly agent: URL;
  /** With this, calls go to that socket in plain HTTP, and not to the agent's port. */
  readonly socket?: string;
  readonly tls?: AgentTls;
  readonly sandbox: string;
  readonly shutdownGraceMs: number;
  /** Only with checkpointing: how long to wait for a restarted agent, and the longest pause between tries. */
  readonly recovery?: { readonly timeoutMs: number; readonly maxBackoffMs: number };
  /** A secret. */
  readonly token?: string;
}

export function readExecutorEnvironment(env: NodeJS.ProcessEnv): ExecutorEnvironment {
  const { data, error } = Variables.safeParse(env);
  if (!data) {
    const [issue] = error.issues;
    throw new Error(`${issue?.path.join('.')} ${issue?.message}. A Mesos agent sets it for its executors.`);
  }
  const socket = data.MESOS_DOMAIN_SOCKET;
  const tls = socket ? undefined : readAgentTls(env);
  // On its socket, an agent answers only under the name of its process, such as /slave(1).
  const prefix = data.MESOS_SLAVE_PID?.replace(/(.*?)@.*/, '/$1') ?? '';
  return {
    frameworkId: data.MESOS_FRAMEWORK_ID,
    executorId: data.MESOS_EXECUTOR_ID,
    agent: new URL(`${tls ? 'https' : 'http'}://${data.MESOS_AGENT_ENDPOINT}${prefix}/api/v1/executor`),
    socket,
    tls,
    sandbox: data.MESOS_SANDBOX,
    shutdownGraceMs: data.MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD,
    recovery:
      data.MESOS_CHECKPOINT === '1'
        ? { timeoutMs: data.MESOS_RECOVERY_TIMEOUT, maxBackoffMs: data.MESOS_SUBSCRIPTION_BACKOFF_MAX }
        : undefined,
    token: data.MESOS_EXECUTOR_AUTHENTICATION_TOKEN,
  };
}
