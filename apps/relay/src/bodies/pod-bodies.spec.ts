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

function setUp(maps: Record<string, unknown> = {}, settings = {}) {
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
    settings: { podRefreshInterval: MINUTE, ...settings },
    onChange: (uid) => changes.push(uid),
  });
  const track = (uid: string, source?: object, labels = {}) => {
    const volumes = source && [{ name: 'v', projected: { sources: [source] } }];
    const spec = { containers: [{ name: 'app', image: 'app' }], volumes };
    bodies.track({ metadata: { uid, name: uid, namespace: 'shop', labels }, spec }, PLACE);
  };
  const fileOf = (uid: string) => fromBase64(JSON.parse(bodies.get(uid).body.bytes).volumes[0].files[0].data);
  const trackSpec = (fields: object, isOnHost = false) => {
    const spec = { containers: [{ name: 'app', image: 'app' }], ...fields };
    bodies.track({ metadata: { uid: 'a', name: 'a', namespace: 'shop' }, spec }, { ...PLACE, isOnHost });
  };
  const files = () =>
    JSON.parse(bodies.get('a').body.bytes).volumes.map(({ name, files }) => [
      name,
      ...files.map(({ path, data }) => `${path}=${fromBase64(data)}`),
    ]);
  return { bodies, reads, changes, track, fileOf, trackSpec, files, tokenCount: () => tokens };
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

test.each([
  { name: 'by default', hasToken: false },
  { name: 'with automountServiceAccountToken: false', automount: false, hasToken: false },
  { name: 'with automountServiceAccountToken: true', automount: true, hasToken: true },
  { name: 'with --pod-api-server', settings: { podApiServer: 'https://api.example' }, hasToken: true },
  { name: "in a volume of the pod's own", volume: 'kube-api-access', hasToken: true },
])(
  'an API token $name: $hasToken',
  async ({ automount, settings, volume = 'kube-api-access-x7k2p', hasToken }) => {
    const { trackSpec, files, tokenCount } = setUp({ 'kube-root-ca.crt': 'authority' }, settings);
    const sources = [
      { serviceAccountToken: { path: 'token', expirationSeconds: 3607 } },
      { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'file', path: 'ca.crt' }] } },
      { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
    ];
    trackSpec({
      automountServiceAccountToken: automount,
      volumes: [{ name: volume, projected: { sources } }],
    });
    await pass();
    expect(files()).toEqual([
      [volume, ...(hasToken ? ['token=token 1'] : []), 'ca.crt=authority', 'namespace=shop'],
    ]);
    expect(tokenCount()).toBe(hasToken ? 1 : 0);
  },
);

test("a new relay renews a running pod's token although its other objects are gone", async () => {
  const maps = {};
  const { bodies, trackSpec, files } = setUp(maps);
  const spec = {
    containers: [{ name: 'app', image: 'app', envFrom: [{ configMapRef: { name: 'gone' } }] }],
    volumes: [
      { name: 'config', ...map('gone') },
      { name: 'api', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
    ],
  };
  trackSpec(spec);
  await pass();
  expect(bodies.get('a').body, 'a pod must not start without them').toBeUndefined();

  trackSpec(spec, true);
  await pass();
  expect(files()).toEqual([['api', 'token=token 1']]);
  expect(JSON.parse(bodies.get('a').body.bytes).spec.volumes).toEqual([{ name: 'config' }, { name: 'api' }]);
  await pass(8 * MINUTE);
  expect(files()).toEqual([['api', 'token=token 2']]);
  expect(bodies.get('a').problem).toBe('the ConfigMap shop/gone does not exist');

  maps.gone = 'back';
  await pass(MINUTE);
  expect(files()).toEqual([
    ['config', 'file=back'],
    ['api', 'token=token 2'],
  ]);
});
