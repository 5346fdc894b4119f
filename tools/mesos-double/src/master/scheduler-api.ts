import { now } from '@tender/async';
import { keep } from '../retention.js';
import { readSchedulerCall } from '../wire/calls.js';
import { checkAccept, LOOPBACK, readCall, Refusal, type Exchange } from '../wire/endpoint.js';
import type { Framework } from './framework.js';
import { handleCall } from './handle-call.js';
import type { Master } from './master.js';
import { subscribe } from './subscribe.js';

export const SCHEDULER_PATH = '/api/v1/scheduler';

/** POST /api/v1/scheduler on any master, with the checks in Mesos's order. */
export function serveScheduler(master: Master, exchange: Exchange): void {
  const { journal, options } = master.world;
  authenticate(master, exchange);
  checkLeadership(master, exchange);
  const call = readCall(exchange, readSchedulerCall, journal);
  const streamId = exchange.request.headers['mesos-stream-id']?.toString();
  keep(journal.calls, { ...call, at: Date.now() });

  if (call.type === 'SUBSCRIBE') {
    const { id, principal } = call.subscribe.framework_info;
    if (id?.value !== call.framework_id?.value)
      throw new Refusal(400, "'framework_id' differs from 'subscribe.framework_info.id'");
    if (options.credentials && (principal ?? options.credentials.principal) !== options.credentials.principal)
      throw new Refusal(400, "The framework's principal is not the authenticated one");
    checkAccept(exchange);
    if (streamId !== undefined) throw new Refusal(400, "SUBSCRIBE must not have a 'Mesos-Stream-Id' header");
    return subscribe(master, call.subscribe, exchange);
  }
  const framework = caller(master, call.framework_id.value, streamId);
  const toLose = master.faults.callsToLose.get(call.type);
  if (toLose?.count && toLose.only(call)) toLose.count--;
  else handleCall(master, framework, call);
}

function authenticate({ world }: Master, { request }: Exchange): void {
  const { credentials } = world.options;
  if (!credentials) return;
  const expected = Buffer.from(`${credentials.principal}:${credentials.secret}`).toString('base64');
  if (request.headers.authorization !== `Basic ${expected}`)
    throw new Refusal(401, 'Missing or wrong credentials', 'violation', {
      'WWW-Authenticate': 'Basic realm="mesos-master-scheduler"',
    });
}

function checkLeadership({ leader, recoveredAt }: Master, { request }: Exchange): void {
  if (!leader) throw new Refusal(503, 'No leader elected', 'race');
  if (leader !== `${LOOPBACK}:${request.socket.localPort}`) {
    const fault = request.headers['mesos-stream-id'] ? 'race' : 'none';
    throw new Refusal(307, 'Not the leader', fault, { Location: `//${leader}${SCHEDULER_PATH}` });
  }
  if (now() < recoveredAt) throw new Refusal(503, 'Master has not finished recovery', 'race');
}

function caller(
  { registry, streamIds }: Master,
  frameworkId: string,
  streamId: string | undefined,
): Framework {
  const framework = registry.frameworks.get(frameworkId);
  const fault = framework && streamIds.get(streamId ?? '') === framework ? 'race' : 'violation';
  if (framework?.status !== 'known') throw new Refusal(400, 'Framework cannot be found', fault);
  if (!framework.connection) throw new Refusal(403, 'Framework is not subscribed', fault);
  if (streamId === undefined)
    throw new Refusal(400, "All calls but SUBSCRIBE need the 'Mesos-Stream-Id' header");
  if (streamId !== framework.connection.streamId)
    throw new Refusal(400, "The stream id is not that of the framework's subscription", fault);
  return framework;
}
