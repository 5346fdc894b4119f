// Each fault that a real master or agent rejects or ignores is sent here, to show that the double can fail a test.
import { describe, expect, test } from 'vitest';
import {
  capabilities,
  cluster,
  delivered,
  environmentOf,
  EXECUTOR,
  id,
  ports,
  post,
  running,
  scalar,
  startDouble,
  subscribe,
  subscription,
  until,
  uuid,
} from './raw-client.fixture.js';

const SCHEDULER = '/api/v1/scheduler';
const credentials = { principal: 'tender', secret: 'sesame' };
const basic = (secret) => ({ Authorization: `Basic ${btoa(`tender:${secret}`)}` });
const matching = (text) => [expect.stringContaining(text)];

describe.each(['master', 'agent'])('the %s', (side) => {
  const message = (more) => ({
    type: 'MESSAGE',
    framework_id: id('f'),
    ...(side === 'agent'
      ? { executor_id: id('e'), message: { data: '', ...more } }
      : { message: { agent_id: id('a'), executor_id: id('e'), data: '', ...more } }),
  });
  const subscribing =
    side === 'agent'
      ? { type: 'SUBSCRIBE', framework_id: id('f'), executor_id: id('e'), subscribe: {} }
      : subscription();
  const withUuid = (uuid) =>
    side === 'agent'
      ? {
          type: 'UPDATE',
          framework_id: id('f'),
          executor_id: id('e'),
          update: { status: { task_id: id('t'), state: 'TASK_RUNNING', uuid } },
        }
      : {
          type: 'ACKNOWLEDGE',
          framework_id: id('f'),
          acknowledge: { agent_id: id('a'), task_id: id('t'), uuid },
        };

  test.each([
    ['PUT', subscribing, { method: 'PUT' }, 405, 'POST'],
    ['no Content-Type', subscribing, { 'Content-Type': '' }, 400, 'Content-Type'],
    ['a charset', subscribing, { 'Content-Type': 'application/json; charset=utf-8' }, 415, 'Content-Type'],
    ['bad JSON', '{"type"', {}, 400, 'not JSON'],
    ['a bare id', { ...message(), framework_id: 'f' }, {}, 400, 'must be an object'],
    ['URL-safe base64', message({ data: '-_8=' }), {}, 400, 'base64'],
    ['a required field that is null', message({ data: null }), {}, 400, 'data is missing'],
    ['no type', { ...message(), type: undefined }, {}, 400, 'type must be'],
    ['a misspelt type', { ...message(), type: 'Message' }, {}, 400, 'type must be'],
    ['a number for a type', { ...message(), type: 1 }, {}, 400, 'type must be'],
    ['no body', { ...subscribing, subscribe: undefined }, {}, 400, 'subscribe is missing'],
    ['no framework id', { ...message(), framework_id: undefined }, {}, 400, 'framework_id is missing'],
    ['the text of a UUID', withUuid(btoa(crypto.randomUUID())), {}, 400, 'bytes of a UUID'],
    ['a UUID of version 0', withUuid(Buffer.alloc(16).toString('base64')), {}, 400, 'bytes of a UUID'],
    ['an unusable Accept', subscribing, { Accept: 'text/plain' }, 406, 'Accept'],
    ['an unknown framework', message(), {}, 400, 'cannot be found'],
  ])('refuses %s', async (_, body, options, status, text) => {
    const mesos = await startDouble();
    const url = side === 'agent' ? `${(await mesos.addAgent()).url}/api/v1/executor` : mesos.url + SCHEDULER;
    expect(await post(url, body, options)).toMatchObject({ status, text: expect.stringContaining(text) });
    expect(mesos.violations).toEqual(matching(text));
  });
});

describe('SUBSCRIBE', () => {
  test.each([
    ['a wrong secret', subscription(), basic('wrong'), 401],
    ['no credentials', subscription(), { Authorization: '' }, 401],
    ['another principal', subscription({ principal: 'other' }), {}, 400],
    ['two ids', { ...subscription({ id: id('a') }), framework_id: id('b') }, {}, 400],
    ['one id', { ...subscription(), framework_id: id('b') }, {}, 400],
    ['a stream id', subscription(), { 'Mesos-Stream-Id': 'x' }, 400],
  ])('with %s is refused', async (_, body, headers, status) => {
    const mesos = await startDouble({ credentials });
    const answer = await post(mesos.url + SCHEDULER, body, { ...basic('sesame'), ...headers });
    expect([answer.status, 'www-authenticate' in answer.headers]).toEqual([status, status === 401]);
    expect(mesos.violations).toHaveLength(1);
    await subscribe(mesos.url, {}, basic('sesame'));
  });

  test.each([
    ['needs the capability', subscription({ capabilities: [] })],
    ['must not be set', subscription({ role: 'k8s' })],
    ['duplicates', subscription({ roles: ['k8s', 'k8s'] })],
    ['is invalid', subscription({ roles: ['a b'] })],
    ['Not authorized', subscription({ roles: ['root'] })],
    ['suppressed role', subscription({}, { suppressed_roles: ['web'] })],
    ['principal', subscription({ id: id('old'), principal: 'new' })],
  ])('ends in ERROR: %s', async (text, body) => {
    const mesos = await startDouble({ authorizedRoles: ['k8s'] });
    await subscribe(mesos.url, { id: id('old'), principal: 'old' });
    const stream = await post(mesos.url + SCHEDULER, body);
    await until(() => expect(stream.closed).toBe(true));
    expect(stream.events).toEqual([{ type: 'ERROR', error: { message: expect.stringContaining(text) } }]);
    expect(mesos.violations).toEqual(matching(text));
  });

  test.each([
    ['TEARDOWN', {}, (scheduler) => scheduler.call('TEARDOWN')],
    ['the failover timeout', { failover_timeout: undefined }, (scheduler) => scheduler.stream.close()],
  ])('after %s finds the framework removed, and its tasks ended', async (_, framework, end) => {
    const { mesos, scheduler, events } = await running({ framework });
    await end(scheduler);
    await events.next('SHUTDOWN');
    expect(await scheduler.call('REVIVE')).toMatchObject({ status: 400, text: 'Framework cannot be found' });
    const stream = await post(scheduler.url, subscription({ id: scheduler.id }));
    expect(await stream.next('ERROR')).toEqual({ message: 'Framework has been removed' });
    expect(mesos.tasks()).toMatchObject([{ state: 'TASK_KILLED' }]);
  });

  test.each([
    ['unknown field SUBSCRIBE.subscribe.framework_info.failoverTimeout', { failoverTimeout: 1 }],
    ['unknown name GPU', { capabilities: capabilities('MULTI_ROLE', 'GPU') }],
    ['change of user', { id: id('old'), user: 'root' }],
  ])('succeeds, but is a violation: %s', async (text, info) => {
    const mesos = await startDouble();
    await subscribe(mesos.url, { id: id('old') });
    await subscribe(mesos.url, info);
    expect(mesos.violations).toEqual(matching(text));
  });
});

test('only a recovered leader serves', async () => {
  const mesos = await startDouble({ masters: 2, times: { masterRecoveryMs: 600_000 } });
  const ask = (index) => post(mesos.urls[index] + SCHEDULER, subscription());
  expect(await ask(1)).toMatchObject({
    status: 307,
    headers: { location: mesos.url.replace('http:', '') + SCHEDULER },
  });
  mesos.loseLeader();
  expect(await ask(0)).toMatchObject({ status: 503, text: 'No leader elected' });
  mesos.failOver();
  expect([(await ask(0)).status, (await ask(1)).status]).toEqual([307, 503]);
  expect(mesos.violations).toEqual([]);
});

test('a call needs the id of an open stream, and one that comes just too late is a race', async () => {
  const { mesos, scheduler } = await cluster();
  for (const streamId of ['', 'invented'])
    expect((await scheduler.call('REVIVE', {}, { 'Mesos-Stream-Id': streamId })).status).toBe(400);
  expect(mesos.violations.splice(0)).toHaveLength(2);

  const second = await subscribe(mesos.url, { id: scheduler.id });
  expect(await scheduler.stream.next('ERROR')).toEqual({ message: 'Framework failed over' });
  expect((await scheduler.call('REVIVE')).status).toBe(400);
  mesos.breakStream();
  await until(() => expect(mesos.frameworks()).toMatchObject([{ subscribed: false }]));
  expect(await second.call('REVIVE')).toMatchObject({ status: 403, text: 'Framework is not subscribed' });
  expect([mesos.violations, mesos.races.length]).toEqual([[], 2]);
});

describe('ACCEPT', () => {
  test.each([
    ['no offer', 'violations', () => []],
    ['an unknown offer', 'violations', (_, offer) => [offer, { id: id('invented') }]],
    ['a repeated offer', 'violations', (_, offer) => [offer, offer]],
    [
      'a used offer',
      'violations',
      ({ scheduler }, offer) => scheduler.call('DECLINE', { offer_ids: [offer.id] }).then(() => [offer]),
    ],
    ['a rescinded offer', 'races', ({ mesos }, offer) => (mesos.rescindBeforeNextAccept(), [offer])],
    [
      'offers of two agents',
      'violations',
      async ({ mesos, scheduler }, offer) => (await mesos.addAgent(), [offer, await scheduler.offer()]),
    ],
    [
      'offers of two roles',
      'violations',
      async ({ scheduler }, offer) => [offer, await scheduler.offer()],
      { framework: { roles: ['k8s', 'web'] }, agent: { reserved: [{ role: 'web', cpus: 1 }] } },
    ],
    [
      'a foreign offer',
      'violations',
      async ({ mesos }) => [await (await subscribe(mesos.url, { roles: ['web'] })).offer()],
      { agent: { reserved: [{ role: 'web', cpus: 1 }] } },
    ],
  ])('of %s drops every task, and is among the %s', async (name, list, choose, options) => {
    const scene = await cluster(options);
    const { mesos, scheduler, task } = scene;
    const offers = await choose(scene, await scheduler.offer());
    expect((await scheduler.accept(offers, [task('a'), task('b')])).status).toBe(202);
    const dropped = { state: 'TASK_DROPPED', reason: 'REASON_INVALID_OFFERS', source: 'SOURCE_MASTER' };
    expect([await scheduler.status(), await scheduler.status()]).toMatchObject([dropped, dropped]);
    expect([mesos[list].length, mesos.violations.length + mesos.races.length]).toEqual([1, 1]);
    const stillHeld = mesos.offers().filter((held) => offers.some((offer) => offer.id.value === held.id));
    expect(stillHeld).toHaveLength(name === 'a foreign offer' ? 1 : 0);
  });

  test('without PARTITION_AWARE says TASK_LOST', async () => {
    const { scheduler, task } = await cluster({ framework: { capabilities: capabilities('MULTI_ROLE') } });
    await scheduler.accept([], [task()]);
    expect(await scheduler.status()).toMatchObject({ state: 'TASK_LOST' });
  });

  const executor = (more) => ({ executor: { ...EXECUTOR, ...more } });
  const other = (more) => executor({ executor_id: id('other'), ...more });
  test.each([
    ...['', 'é'.repeat(128), '.', '..', 'a/b', 'a\\b', 'a\n'].map((value) => [
      'task id is invalid',
      { task_id: id(value) },
    ]),
    ['executor id is invalid', executor({ executor_id: id('a/b') })],
    ['in use', { task_id: id('first') }],
    ['not that of the offer', { agent_id: id('other') }],
    ['no resources', { resources: [scalar('cpus', 0)] }],
    ['exactly one', { command: { value: 'true' } }],
    ['exactly one', { executor: undefined }],
    ['negative', { kill_policy: { grace_period: { nanoseconds: '-1' } } }],
    ["no 'value'", other({ command: { value: 'true', environment: { variables: [{ name: 'A' }] } } })],
    ['live one in: type', executor({ type: undefined })],
    ['live one in: data', executor({ data: 'AA' })],
    ['live one in: command', executor({ command: { value: 'true' } })],
    ['live one in: resources', executor({ resources: [scalar('cpus', 0.101), scalar('mem', 32)] })],
    ["no 'command'", other({ command: undefined })],
    ['must be CUSTOM', other({ type: 'DEFAULT' })],
    ['another framework', other({ framework_id: id('other') })],
    ['the offer has', { resources: [scalar('cpus', 2.901)] }],
    ['the offer has', { resources: [scalar('cpus', 2.9)], ...other() }],
    ['the offer has', { resources: [ports([32_000, 32_001])] }],
    ['the offer has', { resources: [scalar('cpus', 1, { role: 'k8s' })] }],
    ['another role', { resources: [scalar('cpus', 1, { allocation_info: { role: 'web' } })] }],
    [
      'share ports',
      { resources: [ports([31_000, 31_001])], ...other({ resources: [ports([31_001, 31_002])] }) },
    ],
  ])('fails one task and not the others: %s %j', async (text, change) => {
    const { mesos, scheduler, task, launch } = await cluster();
    // The same executor in all that is compared.
    const same = executor({ resources: EXECUTOR.resources.toReversed(), labels: { labels: [{ key: 'a' }] } });
    await launch(task('first'), task('bad', change), task('last', same));
    expect(await scheduler.status()).toMatchObject({ state: 'TASK_ERROR', reason: 'REASON_TASK_INVALID' });
    expect(mesos.tasks().map(({ state }) => state)).toEqual(['TASK_STAGING', 'TASK_ERROR', 'TASK_STAGING']);
    expect(mesos.violations).toEqual(matching(text));
  });

  test.each([
    ['negative', scalar('mem', -1)],
    ['rounds to zero', scalar('mem', 0.0004)],
    ['whole number', scalar('gpus', 0.5)],
    ['does not match', { ...scalar('mem', 1), type: 'RANGES' }],
    ['reversed', ports([31_001, 31_000])],
    ['overlapping', ports([31_000, 31_002], [31_002, 31_003])],
    ["'id'", scalar('mem', 1), { id: id('operation') }],
  ])('fails the whole operation: %s', async (text, resource, operation) => {
    const { mesos, scheduler, task } = await cluster();
    await scheduler.accept(
      [await scheduler.offer()],
      [task('good'), task('bad', { resources: [resource] })],
      operation,
    );
    expect(mesos.tasks().map(({ state }) => state)).toEqual(['TASK_ERROR', 'TASK_ERROR']);
    expect(mesos.violations).toEqual([...matching(text), ...matching(text)]);
  });

  test('keeps the id of an unreachable task taken', async () => {
    const { mesos, agent, scheduler, task } = await running();
    await scheduler.offer();
    agent.makeUnreachable();
    const second = await mesos.addAgent();
    await scheduler.accept([await scheduler.offer()], [task('t', { agent_id: id(second.id) })]);
    expect(mesos.violations).toEqual(matching('in use'));
  });

  test('refuses a user that is not authorized', async () => {
    const { scheduler, task, launch } = await cluster({ authorizedUsers: ['nobody'] });
    await launch(task());
    expect(await scheduler.status()).toMatchObject({
      state: 'TASK_ERROR',
      reason: 'REASON_TASK_UNAUTHORIZED',
    });
  });

  test.each([
    ['less than', executor({ resources: [] })],
    ['ignores its arguments', executor({ command: { value: 'sleep 600', arguments: ['a'] } })],
  ])('launches, but is a violation: %s', async (text, change) => {
    const { mesos, task, launch } = await cluster();
    await launch(task('t', change));
    expect([mesos.executors().length, mesos.violations]).toEqual([1, matching(text)]);
  });

  test('on an exiting executor drops the task', async () => {
    const { mesos, agent, scheduler, task, launch } = await running();
    await scheduler.call('SHUTDOWN', { agent_id: id(agent.id), executor_id: id('e') });
    await launch(task('late'));
    expect(await scheduler.status()).toMatchObject({
      state: 'TASK_DROPPED',
      reason: 'REASON_EXECUTOR_TERMINATED',
    });
    expect([mesos.violations, mesos.races]).toEqual([[], matching('exiting')]);
  });
});

test.each([
  ['DECLINE', () => ({ offer_ids: [id('dead')] }), 'not made'],
  ['KILL', () => ({ task_id: id('t'), agent_id: id('other') }), 'wrong agent'],
  ['ACKNOWLEDGE', ({ task_id, uuid }) => ({ task_id, uuid, agent_id: id('other') }), 'no update had'],
  ['ACKNOWLEDGE', ({ task_id, agent_id }) => ({ task_id, agent_id, uuid: uuid() }), 'no update had'],
  ['SUPPRESS', () => ({ roles: ['k8s', 'web'] }), 'not subscribed'],
  ['REVIVE', () => ({ roles: ['web'] }), 'not subscribed'],
  ['REVIVE', () => ({ role: 'k8s' }), 'unknown field'],
  ['MESSAGE', ({ agent_id }) => ({ agent_id, executor_id: id('other'), data: '' }), 'did not reach'],
])('a wrong %s gets 202, changes nothing, and is a violation', async (type, body, text) => {
  const { mesos, scheduler, executor, events } = await delivered();
  await executor.update('TASK_RUNNING');
  expect((await scheduler.call(type, body(await scheduler.status()))).status).toBe(202);
  expect(mesos.violations).toEqual(matching(text));
  expect([mesos.tasks()[0].acknowledged, mesos.frameworks()[0].suppressedRoles, events.all('KILL')]).toEqual([
    false,
    [],
    [],
  ]);
});

test('a MESSAGE for an executor of an earlier run is no violation', async () => {
  const { mesos, agent, scheduler } = await cluster();
  await scheduler.call('MESSAGE', { agent_id: id(agent.id), executor_id: id('earlier'), data: '' });
  expect([mesos.violations, mesos.races]).toEqual([[], matching('did not reach')]);
});

describe('an agent', () => {
  test.each([
    ["'uuid'", { uuid: undefined }],
    ['SOURCE_EXECUTOR', { source: undefined }],
    ['TASK_STAGING', { state: 'TASK_STAGING' }],
    ['another executor', { executor_id: id('other') }],
  ])('refuses an UPDATE over %s', async (text, change) => {
    const { mesos, executor } = await delivered();
    expect((await executor.update('TASK_RUNNING', change)).status).toBe(400);
    expect(mesos.violations).toEqual(matching(text));
  });

  test('serves only a known, subscribed executor with its own token', async () => {
    const { mesos, task, launch, executor } = await cluster({ executorTokens: true });
    await launch(task(), task('u', { executor: { ...EXECUTOR, executor_id: id('other') } }));
    const [own, foreign] = (await Promise.all(mesos.executors().map(environmentOf))).map((env) => ({
      Authorization: `Bearer ${env.MESOS_EXECUTOR_AUTHENTICATION_TOKEN}`,
    }));
    expect(await executor.call('SUBSCRIBE', {})).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': expect.any(String) },
    });
    expect((await executor.call('SUBSCRIBE', {}, { headers: foreign })).status).toBe(403);
    expect((await executor.call('SUBSCRIBE', {}, { headers: own, executor_id: id('nobody') })).status).toBe(
      400,
    );
    expect((await executor.call('MESSAGE', { data: '' }, { headers: own })).status).toBe(403);
    expect((await executor.call('SUBSCRIBE', {}, { headers: own })).status).toBe(200);
    expect(mesos.violations).toHaveLength(4);
  });

  test('acknowledges but does not forward a repeat, or what follows the end', async () => {
    const { mesos, executor, events } = await delivered();
    const finished = { uuid: uuid() };
    await executor.update('TASK_FINISHED', finished);
    await executor.update('TASK_FINISHED', finished);
    await executor.update('TASK_RUNNING');
    await until(() => expect(events.all('ACKNOWLEDGED')).toHaveLength(3));
    expect([mesos.tasks()[0].states, mesos.events('UPDATE').length]).toEqual([['TASK_FINISHED'], 1]);
    expect([mesos.races, mesos.violations]).toEqual([
      matching('sent again'),
      matching('after TASK_FINISHED'),
    ]);
  });

  test('forwards but never acknowledges an update of an unknown or closed task, and drops one for another agent', async () => {
    const { mesos, agent, scheduler, executor, events } = await delivered();
    await executor.update('TASK_RUNNING', { agent_id: id('other') });
    await executor.update('TASK_FINISHED');
    await scheduler.acknowledge(await scheduler.status());
    for (const task of ['t', 'unknown']) {
      expect((await executor.update('TASK_FAILED', { task_id: id(task) })).status).toBe(202);
      expect(await scheduler.status()).toMatchObject({ task_id: id(task), state: 'TASK_FAILED' });
    }
    await scheduler.call('MESSAGE', { agent_id: id(agent.id), executor_id: id('e'), data: 'AA' });
    expect(await events.next('MESSAGE')).toEqual({ data: 'AA==' });
    expect(events.all('ACKNOWLEDGED')).toHaveLength(1);
    expect(mesos.violations).toEqual(['another agent', 'no such task', 'no such task'].flatMap(matching));
  });

  test('in early recovery refuses even SUBSCRIBE', async () => {
    const { agent, executor } = await running({ times: { agentRecoveryMs: 600_000 } });
    agent.crash();
    await expect(executor.call('SUBSCRIBE', {})).rejects.toThrow('ECONNREFUSED');
    void agent.recover();
    await until(async () => expect((await executor.call('SUBSCRIBE', {})).status).toBe(503));
  });

  test('in recovery takes SUBSCRIBE, but not UPDATE or MESSAGE', async () => {
    const { mesos, agent, task, launch, executor } = await running();
    await launch(task('u', { executor: { ...EXECUTOR, executor_id: id('holds-up-recovery') } }));
    void agent.restart();
    await until(async () => expect((await executor.call('SUBSCRIBE', {})).status).toBe(200));
    expect((await executor.update('TASK_FINISHED')).status).toBe(503);
    expect((await executor.call('MESSAGE', { data: '' })).status).toBe(503);
    expect(mesos.violations).toEqual([]);
  });

  test('destroys an executor that never subscribes', async () => {
    const { scheduler, task, launch } = await cluster({ times: { executorRegistrationMs: 20 } });
    await launch(task());
    expect(await scheduler.status()).toMatchObject({
      state: 'TASK_FAILED',
      reason: 'REASON_EXECUTOR_REGISTRATION_TIMEOUT',
    });
  });

  test('destroys an executor that does not come back after a restart', async () => {
    const { mesos, agent, scheduler } = await running({ times: { executorReregistrationMs: 20 } });
    await agent.restart();
    expect(await scheduler.status()).toMatchObject({
      state: 'TASK_GONE',
      reason: 'REASON_EXECUTOR_REREGISTRATION_TIMEOUT',
    });
    expect(mesos.executors()).toMatchObject([{ running: false, waitStatus: 9 }]);
  });

  test('drops a delivered task that a SUBSCRIBE omits', async () => {
    const { mesos, scheduler, task, executor } = await delivered();
    await executor.call('SUBSCRIBE', { unacknowledged_tasks: [task()] });
    expect(mesos.tasks()).toMatchObject([{ state: 'TASK_STAGING' }]);
    await executor.call('SUBSCRIBE', {});
    expect(await scheduler.status()).toMatchObject({
      state: 'TASK_DROPPED',
      reason: 'REASON_AGENT_RESTARTED',
    });
  });
});
