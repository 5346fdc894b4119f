import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { FrameworkError } from './errors.js';
import { redirected, subscribeScheduler } from './scheduler-session.js';

const record = (event) => {
  const text = typeof event === 'string' ? event : JSON.stringify(event);
  return `${Buffer.byteLength(text)}\n${text}`;
};
const subscribed = (seconds = 15) => ({
  type: 'SUBSCRIBED',
  subscribed: { framework_id: { value: 'F' }, heartbeat_interval_seconds: seconds },
});
const failedOver = { type: 'ERROR', error: { message: 'Framework failed over' } };

/** A scripted stand-in for a master. */
async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const call = await json(request);
    requests.push({ call, headers: request.headers });
    answer(response, call);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: new URL(`http://127.0.0.1:${server.address().port}`), requests };
}

const leader = (events, answerCall = (response) => response.writeHead(202).end()) =>
  serve((response, call) => {
    if (call.type !== 'SUBSCRIBE') return answerCall(response, call);
    response.writeHead(200, { 'Mesos-Stream-Id': 'S' }).write(events.map(record).join(''));
  });

const subscribe = (masters, more = {}) =>
  subscribeScheduler({
    masters,
    framework: { user: 'u', name: 'n' },
    credentials: { principal: 'p', secret: 'hunter2' },
    suppressedRoles: [],
    signal: new AbortController().signal,
    onInvalidMessage: () => undefined,
    ...more,
  });

test('passes a master without a leader, follows a redirect, and calls the leader in order', async () => {
  const lead = await leader([subscribed()]);
  const lost = await serve((response) => response.writeHead(503).end());
  const follower = await serve((response) =>
    response.writeHead(307, { location: `//${lead.url.host}/api/v1/scheduler` }).end(),
  );
  const session = await subscribe([lost.url, follower.url]);
  await Promise.all(['SUPPRESS', 'REVIVE', 'TEARDOWN'].map((type) => session.call({ type })));
  session.close();

  expect(session.master.href).toBe(lead.url.href);
  expect(await Array.fromAsync(session.events)).toEqual([]);
  expect(lead.requests.map(({ call, headers }) => [call.type, headers['mesos-stream-id']])).toEqual([
    ['SUBSCRIBE', undefined],
    ['SUPPRESS', 'S'],
    ['REVIVE', 'S'],
    ['TEARDOWN', 'S'],
  ]);
  expect(lead.requests[1]).toMatchObject({
    call: { framework_id: { value: 'F' } },
    headers: { authorization: `Basic ${btoa('p:hunter2')}` },
  });
});

test('redirects are bounded, and never give up TLS', async () => {
  const loop = await serve((response) => response.writeHead(307, { location: '/api/v1/scheduler' }).end());
  await expect(subscribe(loop.url)).rejects.toThrow('more than 5 times');
  expect(() => redirected(new URL('https://a.test'), 'http://b.test/')).toThrow('from https: to http:');
});

test('an unreadable event or offer harms no other', async () => {
  const id = { value: 'x' };
  const resource = {
    name: 'cpus',
    type: 'SCALAR',
    scalar: { value: 1 },
    reservation: { labels: { labels: [] } },
  };
  const offer = { id, framework_id: id, agent_id: id, hostname: 'h', resources: [resource] };
  const { url } = await leader([
    subscribed(),
    '{"data": hunter2',
    { type: 'NEW_KIND' },
    { type: 'RESCIND' },
    { type: 'OFFERS', offers: { offers: [{ ...offer, hostname: 1 }, offer] } },
    failedOver,
  ]);
  const problems = [];
  const events = (await subscribe(url, { onInvalidMessage: (problem) => problems.push(problem) })).events;

  expect((await events.next()).value.offers.offers).toEqual([{ ...offer, attributes: [], executor_ids: [] }]);
  await expect(events.next()).rejects.toEqual(new FrameworkError('Framework failed over'));
  expect(problems).toEqual([
    'a record of 16 bytes is not JSON',
    expect.stringMatching(/^unreadable RESCIND event: rescind: /),
    expect.stringMatching(/^unreadable offer: hostname: /),
  ]);
});

test('an ERROR in place of SUBSCRIBED is a FrameworkError', async () => {
  await expect(subscribe((await leader([failedOver])).url)).rejects.toBeInstanceOf(FrameworkError);
});

test('five missed heartbeats end the session', async () => {
  const session = await subscribe((await leader([subscribed(0.01)])).url);
  await expect(Array.fromAsync(session.events)).rejects.toThrow('silent for 50 ms');
});

test('a refused call hides secrets, and ends the session only if the subscription is over', async () => {
  const { url } = await leader([subscribed()], (response, { type }) =>
    type === 'REVIVE'
      ? response.writeHead(400).end(`near hunter2 "${btoa('task data '.repeat(9))}"`)
      : response.writeHead(403).end('Framework is not subscribed'),
  );
  const session = await subscribe(url);
  await expect(session.call({ type: 'REVIVE' })).rejects.toMatchObject({
    status: 400,
    text: 'near [hidden] "[hidden]"',
  });
  await expect(session.call({ type: 'SUPPRESS' })).rejects.toMatchObject({ status: 403 });
  await expect(Array.fromAsync(session.events)).rejects.toMatchObject({ status: 403 });
});
