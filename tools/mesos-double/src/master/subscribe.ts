import { randomUUID } from 'node:crypto';
import type { SchedulerCall } from '../wire/calls.js';
import { LOOPBACK, type Exchange } from '../wire/endpoint.js';
import { EventStream } from '../wire/event-stream.js';
import { can, type FrameworkInfo } from '../wire/messages.js';
import { Framework, rolesOf } from './framework.js';
import type { Master } from './master.js';

/** Mesos keeps a duration as 64-bit nanoseconds. */
const LONGEST_TIMEOUT_SECONDS = 2 ** 63 / 1e9;
/** 127.0.0.1 in network order, read as a little-endian integer. */
const LOOPBACK_AS_INTEGER = 16_777_343;

export function subscribe(
  master: Master,
  body: SchedulerCall<'SUBSCRIBE'>['subscribe'],
  { request, response }: Exchange,
): void {
  const { journal, options, timers, times } = master.world;
  const streamId = randomUUID();
  const stream = new EventStream(response, { 'Mesos-Stream-Id': streamId });
  const id =
    body.framework_info.id?.value ??
    `${master.id}-${String(master.registry.frameworks.size).padStart(4, '0')}`;
  const info: FrameworkInfo = {
    principal: options.credentials?.principal,
    ...body.framework_info,
    id: { value: id },
  };
  const known = master.registry.frameworks.get(id);

  const problem = subscriptionProblem(info, body.suppressed_roles, known?.info, options.authorizedRoles);
  if (problem || known?.status === 'removed') {
    const message = problem ?? 'Framework has been removed';
    journal[problem ? 'violation' : 'race'](`SUBSCRIBE: ${message}`);
    return endWithError(stream, message);
  }

  const framework = known ?? new Framework(id, info, journal);
  const { user, checkpoint } = framework.info;
  if (user !== info.user || checkpoint !== info.checkpoint)
    journal.violation('SUBSCRIBE: a change of user or checkpoint is ignored');
  if (framework.connection) endWithError(framework.connection.stream, 'Framework failed over');
  master.detach(framework);
  master.registry.frameworks.set(id, framework);
  master.streamIds.set(streamId, framework);
  framework.info = { ...info, user, checkpoint };
  framework.status = 'known';
  framework.suppressed = new Set(body.suppressed_roles);
  framework.connection = { streamId, stream };
  framework.subscriptions++;

  const port = request.socket.localPort;
  framework.send({
    type: 'SUBSCRIBED',
    subscribed: {
      framework_id: info.id,
      heartbeat_interval_seconds: times.heartbeatMs / 1000,
      master_info: {
        id: master.id,
        ip: LOOPBACK_AS_INTEGER,
        port,
        hostname: LOOPBACK,
        version: '1.11.0',
        address: { hostname: LOOPBACK, ip: LOOPBACK, port },
      },
    },
  });
  const beat = () => stream.send({ type: 'HEARTBEAT' });
  beat();
  const stopHeartbeats = timers.every(times.heartbeatMs, beat);
  stream.onClose(() => {
    stopHeartbeats();
    if (framework.connection?.stream === stream) master.disconnect(framework);
  });
  for (const { agent } of master.registry.withStatus('registered')) agent.resendUpdates();
  master.allocator.allocate();
}

function endWithError(stream: EventStream, message: string): void {
  stream.send({ type: 'ERROR', error: { message } });
  stream.end();
}

function subscriptionProblem(
  info: FrameworkInfo,
  suppressed: readonly string[],
  earlier: FrameworkInfo | undefined,
  authorized: readonly string[] | undefined,
): string | undefined {
  const roles = rolesOf(info);
  if (can(info, 'MULTI_ROLE') && info.role !== undefined) return "'role' must not be set with MULTI_ROLE";
  if (!can(info, 'MULTI_ROLE') && info.roles.length > 0) return "'roles' needs the capability MULTI_ROLE";
  if (new Set(roles).size < roles.length) return "'roles' has duplicates";
  for (const role of roles) {
    if (!isValidRole(role)) return `Role '${role}' is invalid`;
    if (authorized && !authorized.includes(role)) return `Not authorized to use role '${role}'`;
  }
  if (suppressed.some((role) => !roles.includes(role)))
    return "A suppressed role is not among the framework's roles";
  if (Math.abs(info.failover_timeout) > LONGEST_TIMEOUT_SECONDS) return 'The failover_timeout is invalid';
  return earlier && earlier.principal !== info.principal
    ? "Changing a framework's principal is not allowed"
    : undefined;
}

const isValidRole = (role: string) =>
  role === '*' ||
  role.split('/').every((part) => !['', '.', '..', '*'].includes(part) && !/^-|[\s\x7f]/.test(part));
