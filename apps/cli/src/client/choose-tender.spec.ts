import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Servers, startNats } from '@tender/sandbox';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { recordLocalTender } from '../data-dir.js';
import { chooseTender, kubectlNamespace } from './choose-tender.js';

// Only NATS runs. The clusters are names that are never dialled.

const root = mkdtempSync(join(tmpdir(), 'tender-choice-'));
const at = (...files) => files.map((file) => join(root, file)).join(':');
const PLUGIN = { TENDER_AS_KUBECTL_PLUGIN: 'true' };
let servers: Servers;

function write(file, content) {
  mkdirSync(dirname(at(file)), { recursive: true });
  writeFileSync(at(file), typeof content === 'string' ? content : JSON.stringify(content));
}

const configOf = (name, namespace?) => ({
  'current-context': name,
  contexts: [{ name, context: { cluster: name, user: 'me', namespace } }],
  clusters: [{ name, cluster: { server: `https://${name}.invalid` } }],
  users: [{ name: 'me', user: { tokenFile: 'token' } }],
});

beforeAll(async () => {
  servers = await Servers.open(at('servers'), { randomPorts: true });
  const nats = await startNats(servers);
  // Only now, since the cache of programs is under the real home.
  vi.stubEnv('HOME', root);
  vi.stubEnv('XDG_DATA_HOME', root);
  const stopped = { url: `nats://127.0.0.1:${await servers.port('stopped')}` };
  for (const [folder, bus] of Object.entries({ tender: nats, elsewhere: nats, stopped })) {
    write(`${folder}/kubeconfig`, configOf(folder));
    write(`${folder}/token`, folder);
    const kubeconfig = at(`${folder}/kubeconfig`);
    recordLocalTender(at(folder), { schedulerName: 'local', variables: {}, kubeconfig, nats: bus });
  }
  write('.kube/config', configOf('home'));
  write('.kube/token', 'home');
  write('token', 'root');
  write('prod', configOf('prod'));
  write('copy', configOf('tender'));
  write('copy-of-stopped', configOf('stopped'));
  write('in-team', configOf('tender', 'team'));
  write('prod-in-shop', configOf('prod', 'shop'));
  write('empty', '');
  write('broken', 'token: "hunter2');
  write('pointer', { 'current-context': 'home' });
});

afterAll(async () => {
  vi.unstubAllEnvs();
  await servers.stop(undefined, 'SIGKILL');
  rmSync(root, { recursive: true });
});

test.each([
  ['the default folder', {}, {}, 'local tender'],
  ['a folder where nothing ran', { dataDir: at('new') }, {}, 'none new'],
  ['never $KUBECONFIG unasked', {}, { KUBECONFIG: at('prod') }, 'local tender'],
  ['another cluster than the local one', { kubeconfig: at('prod') }, {}, 'deployed prod'],
  ["a copy of the local one's kubeconfig", { kubeconfig: at('copy') }, {}, 'local tender'],
  [
    'another scheduler of that cluster',
    { kubeconfig: at('copy'), schedulerName: 'x' },
    {},
    'deployed tender',
  ],
  ['a sandbox that has stopped', { kubeconfig: at('stopped/kubeconfig') }, {}, 'local stopped'],
  [
    'a named folder, whatever the cluster',
    { kubeconfig: at('prod'), dataDir: at('elsewhere') },
    {},
    'local elsewhere',
  ],
  [
    'a named folder that has stopped',
    { kubeconfig: at('prod'), dataDir: at('stopped') },
    {},
    'local stopped',
  ],
  ['a named folder where nothing ran', { kubeconfig: at('prod'), dataDir: at('new') }, {}, 'deployed prod'],
  [
    'a context before a folder',
    { kubeconfig: at('prod'), context: 'prod', dataDir: at('elsewhere') },
    {},
    'deployed prod',
  ],
  [
    'a cluster before the variable',
    { kubeconfig: at('prod'), dataDir: at('elsewhere') },
    { TENDER_DATA_DIR: at('elsewhere') },
    'deployed prod',
  ],
  [
    'the cluster of a local one that has stopped',
    { kubeconfig: at('copy-of-stopped'), dataDir: at('stopped') },
    { TENDER_DATA_DIR: at('stopped') },
    'deployed stopped',
  ],
  ["the plugin: kubectl's default", {}, PLUGIN, 'deployed home'],
  ['the plugin: a named folder', { dataDir: at('elsewhere') }, PLUGIN, 'local elsewhere'],
  [
    'the plugin: the flag first',
    { kubeconfig: at('prod') },
    { ...PLUGIN, KUBECONFIG: at('copy') },
    'deployed prod',
  ],
  ['the plugin: a sandbox', {}, { ...PLUGIN, KUBECONFIG: at('elsewhere/kubeconfig') }, 'local elsewhere'],
  [
    'the plugin: a list',
    {},
    { ...PLUGIN, KUBECONFIG: at('absent', 'empty', 'prod', 'copy') },
    'deployed prod',
  ],
  [
    'the plugin: a context',
    { context: 'tender' },
    { ...PLUGIN, KUBECONFIG: at('prod', 'copy') },
    'local tender',
  ],
  ['the plugin: no file', {}, { ...PLUGIN, KUBECONFIG: at('absent') }, 'local tender'],
])('%s', async (_, settings, env, expected) => {
  const { kind, dataDir, config } = await chooseTender(settings, env);
  expect(`${kind} ${dataDir?.slice(root.length + 1) ?? config.context}`).toBe(expected);
});

test("in a list, the first user of a name counts, with its own file's paths", async () => {
  const { config } = await chooseTender({}, { ...PLUGIN, KUBECONFIG: at('pointer', 'prod', '.kube/config') });
  expect([config.context, config.user.tokenFile]).toEqual(['home', at('token')]);
});

test.each([
  [{ context: 'prod' }, {}, /--context needs a kubeconfig/],
  [{ context: 'typo' }, PLUGIN, /it has no context "typo"$/],
  [
    {},
    { ...PLUGIN, KUBECONFIG: at('prod', 'broken') },
    /broken: it is not valid YAML at line 1, column \d+$/,
  ],
  [{ kubeconfig: at('absent'), context: 'x' }, {}, /no such file.*absent/],
])('a bad choice is refused: %j', async (settings, env, says) => {
  await expect(chooseTender(settings, env)).rejects.toThrow(says);
});

test.each([
  ['no kubeconfig', {}, { KUBECONFIG: at('absent') }, 'default'],
  ['a deployed Tender', { kubeconfig: at('prod-in-shop') }, {}, 'shop'],
  ['a context without one', { kubeconfig: at('prod') }, { KUBECONFIG: at('in-team') }, 'default'],
  ["kubectl's, for the local cluster", { dataDir: at('tender') }, { KUBECONFIG: at('in-team') }, 'team'],
  ["not kubectl's, for another cluster", {}, { KUBECONFIG: at('prod-in-shop') }, 'default'],
  ["not kubectl's, if it is broken", {}, { KUBECONFIG: at('broken') }, 'default'],
])('the current namespace: %s', async (_, settings, env, expected) => {
  expect(kubectlNamespace(await chooseTender(settings, env), env)).toBe(expected);
});
