// Timing and sharing, with a fake clock and API server. The real one has its turn in the end-to-end tests.
import { ApiError } from '@tender/kube';
import { pino } from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { fromBase64 } from './inputs.js';
import { PodBodies } from './pod-bodies.js';

const MINUTE = 60_000;
const PLACE = { ports: [], hostIP: undefined, loan: { resources: {} } };

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const pass = (ms = 10) => vi.advanceTimersByTimeAsync(ms);

function setUp(maps: Record<string, unknown> = {}) {
  const reads: string[] = [];
  const changes: string[] = [];
  let tokens = 0;
  const kube = {
    server: 'https://api.example',
    async get(path: string) {
      const name = path.split('/').at(-1);
      reads.push(name);
      const text = await maps[name];
      if (text === undefined) throw new ApiError(404, 'not found');
      if (text instanceof Error) throw text;
      return { metadata: { resourceVersion: text }, data: { file: text } };
    },
    create: async () => ({ spec: { expirationSeconds: 600 }, status: { token: `token ${++tokens}` } }),
  };
  const bodies = new PodBodies({
    kube,
    log: pino({ enabled: false }),
    signal: new AbortController().signal,
    settings: { podRefreshInterval: MINUTE },
    onChange: (uid) => changes.push(uid),
  });
  const track = (uid: string, source?: object, labels = {}) => {
    const volumes = source && [{ name: 'v', projected: { sources: [source] } }];
    const spec = { containers: [{ name: 'app', image: 'app' }], volumes };
    bodies.track({ metadata: { uid, name: uid, namespace: 'shop', labels }, spec }, PLACE);
  };
  const fileOf = (uid: string) => fromBase64(JSON.parse(bodies.get(uid).body.bytes).volumes[0].files[0].data);
  return { bodies, reads, changes, track, fileOf };
}

const map = (name: string) => ({ configMap: { name } });

test('a pod that refers to nothing costs no read, and changes only with its content', async () => {
  const { bodies, reads, changes, track } = setUp();
  track('a');
  await pass();
  const { hash } = bodies.get('a').body;
  track('a');
  await pass(5 * MINUTE);
  expect({ reads, changes }).toEqual({ reads: [], changes: ['a'] });
  track('a', undefined, { tier: 'front' });
  await pass();
  expect(bodies.get('a').body.hash).not.toBe(hash);
  track('a');
  await pass();
  expect(bodies.get('a').body.hash).toBe(hash);
});

test('a hash cannot be worked out from the content', async () => {
  const relays = [setUp(), setUp()];
  for (const { track } of relays) track('a');
  await pass();
  const [one, other] = relays.map(({ bodies }) => bodies.get('a').body);
  expect(one.bytes).toEqual(other.bytes);
  expect(one.hash).not.toBe(other.hash);
});

test('5,000 pods share their reads, which end with the last of them', async () => {
  const maps = { shared: 'one' };
  const { bodies, reads, changes, track, fileOf } = setUp(maps);
  const uids = Array.from({ length: 5000 }, (_, index) => `p${index}`);
  for (const uid of uids) track(uid, map('shared'));
  await pass();
  expect([reads.length, changes.length]).toEqual([2, 5000]);
  maps.shared = 'two';
  await pass(MINUTE);
  expect([reads.length, changes.length, fileOf('p4999')]).toEqual([3, 10_000, 'two']);
  for (const uid of uids) bodies.forget(uid);
  await pass(5 * MINUTE);
  expect([reads.length, bodies.get('p0')]).toEqual([3, undefined]);
});

test('a new pod never starts with content from before its time', async () => {
  const maps = { shared: 'old' };
  const { track, fileOf, changes } = setUp(maps);
  track('a', map('shared'));
  await pass();
  maps.shared = 'new';
  track('b', map('shared'));
  await pass();
  expect([fileOf('b'), changes.filter((uid) => uid === 'b')]).toEqual(['new', ['b']]);
});

test('a missing or hanging object holds only its own pod, which heals soon', async () => {
  const maps = { fine: 'fine', hangs: new Promise(() => undefined) };
  const { bodies, track, fileOf } = setUp(maps);
  for (const name of ['hangs', 'late', 'fine']) track(name, map(name));
  await pass();
  expect(fileOf('fine')).toBe('fine');
  expect(bodies.get('late')).toEqual({ problem: 'the ConfigMap shop/late does not exist' });
  maps.late = 'here';
  await pass(1000);
  expect([fileOf('late'), bodies.get('late').problem]).toEqual(['here', undefined]);
});

test('the last good body outlasts a failed refresh', async () => {
  const maps = { m: 'one' };
  const { bodies, track, fileOf } = setUp(maps);
  track('a', map('m'));
  await pass();
  const { hash } = bodies.get('a').body;
  maps.m = new ApiError(403, 'forbidden');
  await pass(MINUTE);
  expect(bodies.get('a')).toMatchObject({
    body: { hash },
    problem: 'cannot get the ConfigMap shop/m: forbidden',
  });
  maps.m = 'two';
  await pass(15_000);
  expect([fileOf('a'), bodies.get('a').problem]).toEqual(['two', undefined]);
});

test('a token is renewed at 80% of the life that it was granted', async () => {
  const { track, fileOf } = setUp();
  track('a', { serviceAccountToken: { path: 'token', expirationSeconds: 3600 } });
  await pass(7.5 * MINUTE);
  expect(fileOf('a')).toBe('token 1');
  await pass(0.5 * MINUTE + 10);
  expect(fileOf('a')).toBe('token 2');
});
