// A scheduler and an executor made of bare HTTP calls, so that tests can send what no client would.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { MesosDouble, TEST_TIMES } from './index.js';

export const until = (check) => vi.waitFor(check, { timeout: 45_000, interval: 5 });
export const id = (value) => ({ value });
export const uuid = () => Buffer.from(randomUUID().replaceAll('-', ''), 'hex').toString('base64');
export const scalar = (name, value, more = {}) => ({ name, type: 'SCALAR', scalar: { value }, ...more });
export const ports = (...ranges) => ({
  name: 'ports',
  type: 'RANGES',
  ranges: { range: ranges.map(([begin, end]) => ({ begin, end })) },
});
export const capabilities = (...types) => types.map((type) => ({ type }));

const FRAMEWORK = {
  user: 'tender',
  name: 'raw',
  failover_timeout: 3600,
  checkpoint: true,
  roles: ['k8s'],
  capabilities: capabilities('MULTI_ROLE', 'PARTITION_AWARE'),
};

/** The process only stays alive. The test speaks for it. */
export const EXECUTOR = {
  type: 'CUSTOM',
  executor_id: id('e'),
  command: { value: 'env > draft; mv draft env; exec sleep 600' },
  resources: [scalar('cpus', 0.1), scalar('mem', 32)],
};

/** Gives status and headers, with the text of a plain answer or the growing events of a stream. */
export function post(url, body, { method = 'POST', ...given } = {}) {
  const headers = Object.entries({ 'Content-Type': 'application/json', ...given }).filter(
    ([, value]) => value,
  );
  return new Promise((resolve, reject) => {
    const outgoing = request(
      url,
      { method, headers: Object.fromEntries(headers), agent: false },
      (response) => {
        const answer = {
          status: response.statusCode,
          headers: response.headers,
          text: '',
          events: [],
          closed: false,
        };
        let rest = Buffer.alloc(0);
        const taken = new Set();
        response.on('error', () => undefined);
        response.on('close', () => resolve(Object.assign(answer, { closed: true })));
        response.on('data', (chunk) => {
          answer.text += chunk;
          rest = Buffer.concat([rest, chunk]);
          for (let line; (line = /^\d+\n/.exec(rest.toString('latin1', 0, 12))?.[0]);) {
            const end = line.length + Number(line);
            if (rest.length < end) break;
            answer.events.push(JSON.parse(rest.toString('utf8', line.length, end)));
            rest = rest.subarray(end);
          }
        });
        /** The body of the first event of this type that has not been taken yet. */
        answer.next = (type) =>
          until(() => {
            const event = answer.events.find((event) => event.type === type && !taken.has(event));
            expect(event, `an event ${type}`).toBeDefined();
            taken.add(event);
            return event[type.toLowerCase()];
          });
        answer.all = (type) =>
          answer.events.filter((event) => event.type === type).map((event) => event[type.toLowerCase()]);
        answer.close = () => outgoing.destroy();
        if (answer.status === 200) resolve(answer);
      },
    );
    outgoing.on('error', reject).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}

export async function startDouble(options = {}) {
  const times = {
    ...TEST_TIMES,
    allocationMs: 10,
    agentDownMs: 0,
    agentRecoveryMs: 0,
    updateRetryMs: 600_000,
    ...options.times,
  };
  const mesos = await MesosDouble.start({ ...options, times });
  onTestFinished(() => mesos.stop());
  return mesos;
}

export const subscription = (info = {}, more = {}) => ({
  type: 'SUBSCRIBE',
  framework_id: info.id,
  subscribe: { framework_info: { ...FRAMEWORK, ...info }, ...more },
});

export async function subscribe(master, info = {}, headers = {}) {
  const url = `${master}/api/v1/scheduler`;
  const stream = await post(url, subscription(info), headers);
  const { framework_id } = await stream.next('SUBSCRIBED');
  const call = (type, body, more = {}) =>
    post(
      url,
      { type, framework_id, [type.toLowerCase()]: body },
      { 'Mesos-Stream-Id': stream.headers['mesos-stream-id'], ...headers, ...more },
    );
  const offers = [];
  return {
    url,
    stream,
    id: framework_id,
    call,
    offer: async () => {
      if (offers.length === 0) offers.push(...(await stream.next('OFFERS')).offers);
      return offers.shift();
    },
    status: async () => (await stream.next('UPDATE')).status,
    accept: (offers, task_infos, operation = {}) =>
      call('ACCEPT', {
        offer_ids: offers.map((offer) => offer.id),
        operations: [{ type: 'LAUNCH', launch: { task_infos }, ...operation }],
        filters: { refuse_seconds: 0 },
      }),
    acknowledge: ({ agent_id, task_id, uuid }) => call('ACKNOWLEDGE', { agent_id, task_id, uuid }),
  };
}

/** A double with one agent, and a subscribed scheduler. */
export async function cluster({ agent: agentOptions, framework, ...options } = {}) {
  const mesos = await startDouble(options);
  const agent = await mesos.addAgent(agentOptions);
  const scheduler = await subscribe(mesos.url, framework);
  const task = (name = 't', more = {}) => ({
    name,
    task_id: id(name),
    agent_id: id(agent.id),
    resources: [scalar('cpus', 1)],
    executor: EXECUTOR,
    ...more,
  });
  const launch = async (...tasks) => scheduler.accept([await scheduler.offer()], tasks);

  const url = `${agent.url}/api/v1/executor`;
  const call = (type, body, { headers, ...more } = {}) =>
    post(
      url,
      { type, framework_id: scheduler.id, executor_id: id('e'), [type.toLowerCase()]: body, ...more },
      headers,
    );
  const status = (state, more = {}) => ({
    task_id: id('t'),
    state,
    source: 'SOURCE_EXECUTOR',
    uuid: uuid(),
    ...more,
  });
  const executor = {
    url,
    call,
    status,
    update: (state, more) => call('UPDATE', { status: status(state, more) }),
  };
  return { mesos, agent, scheduler, task, launch, executor };
}

/** A cluster in which task `t` has been handed to the subscribed executor `e`. */
export async function delivered(options) {
  const scene = await cluster(options);
  await scene.launch(scene.task());
  const events = await scene.executor.call('SUBSCRIBE', {});
  await events.next('LAUNCH');
  return { ...scene, events };
}

/** The same, with TASK_RUNNING acknowledged. */
export async function running(options) {
  const scene = await delivered(options);
  await scene.executor.update('TASK_RUNNING');
  await scene.scheduler.acknowledge(await scene.scheduler.status());
  return scene;
}

export async function environmentOf({ sandbox }) {
  const text = await until(() => readFileSync(join(sandbox, 'env'), 'utf8'));
  return Object.fromEntries(
    text
      .trim()
      .split('\n')
      .map((line) => line.split(/=(.*)/s, 2)),
  );
}
