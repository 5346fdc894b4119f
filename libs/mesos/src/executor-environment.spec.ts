import { expect, test } from 'vitest';
import { readExecutorEnvironment } from './executor-environment.js';

const env = {
  MESOS_FRAMEWORK_ID: 'F',
  MESOS_EXECUTOR_ID: 'E',
  MESOS_AGENT_ENDPOINT: '127.0.0.1:5051',
  MESOS_SANDBOX: '/sandbox',
  MESOS_CHECKPOINT: '1',
};

test('reads durations, and recovers only with checkpointing', () => {
  const times = { MESOS_RECOVERY_TIMEOUT: '1.5mins', MESOS_SUBSCRIPTION_BACKOFF_MAX: '250ms' };
  expect(readExecutorEnvironment({ ...env, ...times })).toMatchObject({
    shutdownGraceMs: 5000,
    recovery: { timeoutMs: 90_000, maxBackoffMs: 250 },
  });
  expect(readExecutorEnvironment({ ...env, MESOS_CHECKPOINT: '0' }).recovery).toBeUndefined();
});

test.each([
  [{}, 'http:'],
  [{ LIBPROCESS_SSL_ENABLED: '1' }, 'https:'],
  [{ SSL_enabled: 'true' }, 'https:'],
  [{ SSL_ENABLED: 'true', LIBPROCESS_SSL_ENABLED: 'false' }, 'http:'],
  [{ LIBPROCESS_SSL_ENABLED: '1', MESOS_DOMAIN_SOCKET: '/run/agent.sock' }, 'http:'],
])('with %j it speaks %s', (more, protocol) => {
  expect(readExecutorEnvironment({ ...env, ...more }).agent.protocol).toBe(protocol);
});

test.each([
  [{ LIBPROCESS_SSL_ENABLED: 'yes' }, 'LIBPROCESS_SSL_ENABLED is "yes", not true or false'],
  [{ SSL_ENABLED: '1', SSL_KEY_FILE: '/no/such.key' }, 'cannot read SSL_KEY_FILE: ENOENT'],
  [{ MESOS_FRAMEWORK_ID: undefined }, 'MESOS_FRAMEWORK_ID is not set'],
  [{ MESOS_AGENT_ENDPOINT: 'http://127.0.0.1:5051' }, 'MESOS_AGENT_ENDPOINT is not ADDRESS:PORT'],
  [{ MESOS_RECOVERY_TIMEOUT: '5s' }, 'MESOS_RECOVERY_TIMEOUT is "5s", not a duration'],
])('refuses %j', (change, message) => {
  expect(() => readExecutorEnvironment({ ...env, ...change })).toThrow(message);
});
