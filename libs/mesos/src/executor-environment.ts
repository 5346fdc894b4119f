import { z } from 'zod';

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
  readonly agent: URL;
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
  return {
    frameworkId: data.MESOS_FRAMEWORK_ID,
    executorId: data.MESOS_EXECUTOR_ID,
    agent: new URL(`http://${data.MESOS_AGENT_ENDPOINT}`),
    sandbox: data.MESOS_SANDBOX,
    shutdownGraceMs: data.MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD,
    recovery:
      data.MESOS_CHECKPOINT === '1'
        ? { timeoutMs: data.MESOS_RECOVERY_TIMEOUT, maxBackoffMs: data.MESOS_SUBSCRIPTION_BACKOFF_MAX }
        : undefined,
    token: data.MESOS_EXECUTOR_AUTHENTICATION_TOKEN,
  };
}
