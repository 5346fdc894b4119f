// The real runtime by itself. The tests run in order, on one kubelet, and never with NAT.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  appendFileSync,
  copyFileSync,
  globSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statfsSync,
  statSync,
} from 'node:fs';
import { get } from 'node:https';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { LogOptions, PodBody } from '@tender/contracts';
import { describeChanges, startKubeletRuntime, type KubeletOptions, type Runtime } from '@tender/executor';
import { BUSYBOX_IMAGE, BusyboxImage, eventually, PAUSE_IMAGE } from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { createLogger } from '@tender/service';
import { afterAll, beforeAll, expect, onTestFailed, beforeEach, test } from 'vitest';
import {
  describeInPrivateNamespaces,
  filesHolding,
  leftovers,
  pidsOf,
  writeCdiSpec,
} from './real-host.fixture.js';

function body(name: string, script: string, container = {}, spec = {}, rest: Partial<PodBody> = {}): PodBody {
  return {
    metadata: { uid: randomUUID(), namespace: 'default', name, labels: {}, annotations: {} },
    spec: {
      restartPolicy: 'Never',
      containers: [{ name: 'main', image: BUSYBOX_IMAGE, command: ['sh', '-c', script], ...container }],
      ...spec,
    },
    volumes: [],
    registries: [],
    ...rest,
  };
}

const MIB = 2 ** 20;
const write = (path: string, mebibytes: number) => `dd if=/dev/zero of=${path} bs=1M count=${mebibytes}`;

const files = (content: string) => [
  { name: 'files', files: [{ path: 'a/b', mode: 0o400, data: btoa(content) }] },
];

describeInPrivateNamespaces(
  'the kubelet runtime runs real containers',
  import.meta.filename,
  ({ busybox, cniDir }) => {
    const folder = mkdtempSync(join(tmpdir(), `a long, odd: folder ${'x'.repeat(100)}`));
    const image = new BusyboxImage(join(folder, 'image'), busybox);
    const options: KubeletOptions = {
      folder: join(folder, 'runtime'),
      node: 'host',
      loan: {
        resources: { cpu: 2000, memory: 2 ** 30, 'ephemeral-storage': 128 * MIB },
        ports: { from: 31000, to: 32000 },
        labels: {},
        allows: [],
        simulated: false,
        architecture: '',
      },
      log: createLogger('warn'),
      cdiDirs: [writeCdiSpec(join(folder, 'cdi'))],
      onChange: () => undefined,
      settings: {
        podNetwork: 'host-only',
        allowNetwork: ['127.0.0.1'],
        cniDir,
        sandboxImage: PAUSE_IMAGE,
        imageArchives: [image.archive],
        maxProcesses: 100,
      },
    };
    const announced = describeChanges(options).join('\n');
    const [tmpfs = ''] = /\/run\/tender-\w+/.exec(announced) ?? [];
    const secret = randomUUID();
    const server = body(
      'web.example',
      'trap "echo bye; exit 0" TERM; echo up; httpd -p 8080 -h /files; while sleep 0.1; do :; done',
      {
        env: [{ name: 'SECRET', value: secret }],
        resources: { limits: { cpu: '500m', memory: '64Mi' } },
        volumeMounts: [{ name: 'files', mountPath: '/files' }],
      },
      { restartPolicy: 'Always', volumes: [{ name: 'files' }] },
      { volumes: files(secret) },
    );
    let runtime: Runtime;

    const put = (pod: PodBody, devices = {}) => runtime.put({ body: pod, devices });
    const statusOf = async ({ metadata }: PodBody) => (await runtime.list()).get(metadata.uid)?.status;
    const reaches = (pod: PodBody, expected: object) =>
      eventually(async () => {
        const status = await statusOf(pod);
        expect(status, JSON.stringify(status)).toMatchObject(expected);
        return status ?? expect.unreachable();
      });
    const logsOf = async ({ metadata }: PodBody, more: Partial<LogOptions> = {}) =>
      text(await runtime.logs(metadata.uid, { container: 'main', ...more }, new AbortController().signal));
    const served = async () => (await fetch(`http://${(await statusOf(server))?.podIP}:8080/a/b`)).text();

    beforeAll(async () => {
      runtime = await startKubeletRuntime(options);
      await put(server);
    });
    beforeEach(() =>
      onTestFailed(() =>
        globSync(`${tmpfs}/*.log`).forEach((log) => console.log(readFileSync(log, 'utf8').slice(-5000))),
      ),
    );
    afterAll(() => runtime?.close());

    test('a pod has its name, files, devices and limits, and leaves its logs', async () => {
      const script = `hostname; id -u; cat /files/a/b /one /driver; echo; touch /files/new 2>&1
      echo $FAKE /dev/fake*; stat -c %t:%T /dev/fake1; head -c 2 /dev/fake1 | wc -c; cat /scratch/init
      cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max 2>/dev/null; exit 3`;
      const scratch = { name: 'scratch', mountPath: '/scratch' };
      const init = {
        name: 'init',
        image: BUSYBOX_IMAGE,
        command: ['sh', '-c', 'echo /dev/fake* >/scratch/init'],
      };
      const pod = body(
        'my.job',
        script,
        {
          resources: { limits: { cpu: '1', memory: '32Mi' } },
          volumeMounts: [
            { name: 'files', mountPath: '/files' },
            { name: 'files', mountPath: '/one', subPath: 'a/b' },
            scratch,
          ],
        },
        {
          securityContext: { runAsUser: 1000, fsGroup: 2000 },
          initContainers: [{ ...init, volumeMounts: [scratch] }],
          volumes: [{ name: 'files' }, { name: 'scratch', emptyDir: { medium: 'Memory' } }],
        },
        { volumes: files('file ') },
      );
      await put(pod, { main: ['example.com/fake=1'] });
      const status = await reaches(pod, { phase: 'Failed' });
      expect(status.containerStatuses).toMatchObject([{ state: { terminated: { exitCode: 3 } } }]);
      expect((await logsOf(pod)).split('\n')).toEqual([
        ...['my-job', '1000', 'file file driver', 'touch: /files/new: Read-only file system'],
        ...['1 /dev/fake1', '1:7', '2', '/dev/fake*', `${32 * 2 ** 20}`, '100', ''],
      ]);
      await runtime.forget(pod.metadata.uid);
      expect((await runtime.list()).has(pod.metadata.uid)).toBe(false);
    });

    test("a pod's own limit bounds its containers together", async () => {
      const pod = body('shared', 'true', {}, { resources: { limits: { cpu: '1', memory: '48Mi' } } });
      await put(pod);
      await reaches(pod, { phase: 'Succeeded' });
      const pods = `${/tender-\w+/.exec(tmpfs)?.[0]}/*`;
      const limits = (cgroup = pods) =>
        globSync([`${cgroup}/memory.max`, `memory/${cgroup}/memory.limit_in_bytes`], {
          cwd: '/sys/fs/cgroup',
        }).map((file) => Number(readFileSync(`/sys/fs/cgroup/${file}`, 'utf8')));
      expect(limits()).toContain(48 * 2 ** 20);
      expect(limits(join(pods, '..'))).toEqual([2 ** 30]);
      await runtime.forget(pod.metadata.uid);
      expect(limits()).not.toContain(48 * 2 ** 20);
    });

    test('what cannot be delivered is refused', async () => {
      await expect(put(body('a', ''), { main: ['example.com/fake=9'] })).rejects.toThrow(
        'example.com/fake=9',
      );
      await expect(put(body('b', '', { ports: [{ containerPort: 80, hostPort: 31000 }] }))).rejects.toThrow(
        'host-only',
      );
      expect([...(await runtime.list()).keys()]).toEqual([server.metadata.uid]);
    });

    test('secrets reach no disk, and the kubelet answers nobody else', async () => {
      await eventually(async () => expect(await served()).toBe(secret));
      expect(filesHolding(secret, folder)).toEqual([]);
      const { port } = JSON.parse(readFileSync(`${tmpfs}/kubelet.json`, 'utf8'));
      const ca = readFileSync(`${tmpfs}/kubelet.crt`);
      const status = await new Promise((resolve) =>
        get(`https://127.0.0.1:${port}/pods`, { ca }, (response) => resolve(response.resume().statusCode)),
      );
      expect(status).toBe(401);
    });

    test("one pod's credentials and private image do not serve another", async () => {
      const registry = await image.serve(['echo', 'private'], 'me', 'right');
      const name = `${registry.host}/team/app:1`;
      const withPasswords = (...passwords: string[]) => ({
        registries: passwords.map((password) => ({ [registry.host]: { username: 'me', password } })),
      });
      const container = { image: name, command: undefined };
      const owner = body('owner', '', container, {}, withPasswords('wrong', 'right'));
      await put(owner);
      await reaches(owner, { phase: 'Succeeded', containerStatuses: [{ image: name }] });
      expect(await logsOf(owner)).toBe('private\n');

      const others = [body('none', '', container), body('wrong', '', container, {}, withPasswords('wrong'))];
      for (const other of others) await put(other);
      const waiting = { reason: expect.stringMatching(/ImagePull/) };
      for (const other of others) await reaches(other, { containerStatuses: [{ state: { waiting } }] });
      for (const other of others) await runtime.stop(other.metadata.uid, 30);
      for (const other of others) await reaches(other, { phase: 'Failed' });
      expect(readdirSync(`${tmpfs}/registries`)).toEqual([]);
      registry.close();
    });

    test("a pod reaches only its own namespace's pods, and pulls only from an allowed range", async () => {
      execFileSync('nft', ['flush ruleset']);
      // The rules for a new pod are in force within a moment, so the one that may reach the server tries again.
      const fetches = `wget -q -O /dev/null http://${(await statusOf(server))?.podIP}:8080/a/b`;
      const peer = body('peer', `until ${fetches}; do sleep 0.1; done`);
      const stranger = body('stranger', fetches);
      stranger.metadata.namespace = 'other';
      let pulls = 0;
      const registry = createServer((socket) => socket.destroy(void pulls++)).listen(5000, '127.0.0.2');
      const puller = body('puller', '', { image: '127.0.0.2:5000/app:1' });
      for (const pod of [peer, stranger, puller]) await put(pod);
      await reaches(peer, { phase: 'Succeeded' });
      await reaches(stranger, { phase: 'Failed' });
      expect(await logsOf(stranger)).toContain('No route to host');
      const waiting = { message: expect.stringContaining('connection refused') };
      await reaches(puller, { containerStatuses: [{ state: { waiting } }] });
      expect(pulls).toBe(0);
      await runtime.stop(puller.metadata.uid, 0);
      registry.close();
      expect(readFileSync('/proc/sys/net/ipv4/ip_forward', 'utf8')).toBe('0\n');
    });

    const evictionOf = ({ metadata }: PodBody) =>
      eventually(async () => (await runtime.list()).get(metadata.uid)?.eviction ?? expect.unreachable());
    const spaceReturns = () =>
      eventually(() => {
        const { bavail, bsize, ffree } = statfsSync(join(options.folder, 'containers'));
        expect(bavail * bsize).toBeGreaterThan(70 * MIB);
        expect(ffree).toBeGreaterThan(4000);
      });
    // It holds more than any pod but the one that fills the disk, and has requested all that is lent.
    const keeper = body(
      'keeper',
      `${write('/data', 30)} 2>/dev/null; for path in /memory/a /dev/shm/a; do ${write('$path', 70)} 2>/dev/null
      stat -c %s $path; rm $path; done; exec sleep 1000`,
      {
        resources: { requests: { 'ephemeral-storage': '128Mi' }, limits: { 'ephemeral-storage': '128Mi' } },
        volumeMounts: [{ name: 'memory', mountPath: '/memory' }],
      },
      {
        terminationGracePeriodSeconds: 1,
        volumes: [{ name: 'memory', emptyDir: { medium: 'Memory', sizeLimit: '1Mi' } }],
      },
    );

    test('a pod that breaks a limit on its disk is evicted, and is not started again', async () => {
      const limited = (limit: string) => ({ resources: { limits: { 'ephemeral-storage': limit } } });
      const volumeMounts = [{ name: 'scratch', mountPath: '/scratch' }];
      const scratch = (emptyDir = {}) => ({ volumes: [{ name: 'scratch', emptyDir }] });
      const volume = body(
        'volume',
        `${write('/scratch/a', 2)}; sleep 1000`,
        { volumeMounts },
        scratch({ sizeLimit: '1Mi' }),
      );
      // No three of the four exceed the limit.
      const paths = ['/scratch/a', '/etc/hosts', '/etc/hostname', '/dev/termination-log'];
      const sum = body(
        'sum',
        `${paths.map((path) => write(path, 1)).join(';')}; sleep 1000`,
        { volumeMounts, ...limited('3584Ki') },
        { restartPolicy: 'Always', ...scratch() },
      );
      const layer = body(
        'layer',
        `${write('/a', 1)}; yes $(seq 200) | head -c 1m; sleep 1000`,
        limited('1536Ki'),
      );
      layer.spec.containers.push({
        name: 'idle',
        image: BUSYBOX_IMAGE,
        command: ['sleep', '1000'],
        ...limited('9Mi'),
      });
      for (const pod of [volume, sum, layer, keeper]) await put(pod);

      expect(await Promise.all([volume, sum, layer].map(evictionOf))).toEqual(
        [
          'Usage of EmptyDir volume "scratch" exceeds the limit "1Mi".',
          'Pod ephemeral local storage usage exceeds the total limit of containers 3584Ki.',
          'Container main exceeded its local ephemeral storage limit "1536Ki".',
        ].map((message) => ({ message, disrupted: false })),
      );
      for (const pod of [volume, sum, layer]) await reaches(pod, { phase: 'Failed' });
      expect(await logsOf(volume)).toContain('2+0 records out');
      // What is in memory ends at its size instead.
      await eventually(async () => expect(await logsOf(keeper)).toBe(`${MIB}\n${64 * MIB}\n`));
    });

    test('on a full disk unused images go, then the pod that is furthest above its request', async () => {
      const { containerd } = await findPrograms(['containerd']);
      const ctr = [`--address=${tmpfs}/containerd.sock`, '--namespace=k8s.io', 'images', 'list', '--quiet'];
      const images = () => String(execFileSync(join(dirname(containerd), 'ctr'), ctr));
      expect(images()).toContain('team/app');

      // No walk of the folders finds what it takes.
      const hidden = body('hidden', 'exec 3>/a; rm /a; cat /dev/zero >&3; sleep 1000');
      await put(hidden);
      expect(await evictionOf(hidden)).toEqual({
        message: expect.stringMatching(
          /^The node was low on resource: ephemeral-storage. .*128Mi \(--disk\)/,
        ),
        disrupted: true,
      });
      expect(images()).not.toContain('team/app');
      expect(images().split('\n')).toEqual(expect.arrayContaining([BUSYBOX_IMAGE, PAUSE_IMAGE]));

      await spaceReturns();
      const inodes = body('inodes', 'echo last words; seq 9000 | xargs touch 2>/dev/null; sleep 1000');
      await put(inodes);
      expect((await evictionOf(inodes))?.message).toContain('low on resource: inodes');

      await spaceReturns();
      for (const pod of [hidden, inodes]) await reaches(pod, { phase: 'Failed' });
      expect(await logsOf(inodes)).toBe('last words\n');

      for (const pod of [server, keeper]) expect(await statusOf(pod)).toMatchObject({ phase: 'Running' });
      expect(statSync(join(options.folder, 'containers.ext4')).size).toBe(128 * MIB);
    });

    test('an image that does not fit costs no other pod its place', async () => {
      const padded = join(folder, 'busybox');
      copyFileSync(busybox, padded);
      appendFileSync(padded, Buffer.alloc(128 * MIB));
      const large = new BusyboxImage(join(folder, 'large'), padded);
      // The pull stalls on a nearly full disk. One that failed at once would be gone before it was seen.
      const { bavail, bsize } = statfsSync(join(options.folder, 'containers'));
      const registry = await large.serve(['true'], 'me', 'right', bavail * bsize - 3 * MIB);
      const registries = [{ [registry.host]: { username: 'me', password: 'right' } }];
      const pod = body('large', '', { image: `${registry.host}/large` }, {}, { registries });
      await put(pod);
      expect((await evictionOf(pod))?.message).toContain('low on resource');
      await reaches(pod, { phase: 'Failed' });
      registry.close();
      await spaceReturns();
      const pods = await runtime.list();
      for (const { metadata } of [server, keeper])
        expect(pods.get(metadata.uid)).toMatchObject({ eviction: undefined });
      await runtime.stop(keeper.metadata.uid, 0);
    });

    // How much of its log stays depends on when the kubelet rotates it.
    test('a pod that fills the disk with its log is evicted, also just after such a pull', async () => {
      const talker = body('talker', 'yes $(seq 2000)');
      await put(talker);
      expect((await evictionOf(talker))?.disrupted).toBe(true);
      await reaches(talker, { phase: 'Failed' });
      await eventually(() => {
        const { bavail, blocks } = statfsSync(join(options.folder, 'containers'));
        expect(bavail / blocks).toBeGreaterThan(0.05);
      });
      expect(await statusOf(server)).toMatchObject({ phase: 'Running' });
    });

    test("the tmpfs has a size, and one pod's files cannot take it", async () => {
      const { blocks, bsize } = statfsSync(tmpfs);
      expect(blocks * bsize).toBe(256 * MIB);
      const many = Array.from({ length: 30_000 }, (_, index) => ({
        path: `${index}`,
        mode: 0o400,
        data: 'eA==',
      }));
      const pod = body(
        'many',
        '',
        {},
        { volumes: [{ name: 'files' }] },
        { volumes: [{ name: 'files', files: many }] },
      );
      await expect(put(pod)).rejects.toThrow("the pod's files and variables need");
      const greedy = body('greedy', '', { resources: { requests: { 'ephemeral-storage': '1Gi' } } });
      await expect(put(greedy)).rejects.toThrow(
        "needs 1Gi ephemeral-storage, and the host's --disk is 128Mi",
      );
    });

    test('a pod outlives containerd and the kubelet, and its files change under it', async () => {
      const { containerStatuses, startTime } = await reaches(server, { phase: 'Running' });
      const daemons = pidsOf(/^\S*\/(containerd|kubelet) --config/);
      expect(daemons).toHaveLength(2);
      for (const pid of daemons) process.kill(pid, 'SIGKILL');
      await put({ ...server, volumes: files('changed') });
      await eventually(async () => expect(await served()).toBe('changed'));

      const namesake = body('web.example', 'trap "" TERM; echo deaf; sleep 1000');
      await put(namesake);
      await reaches(namesake, { phase: 'Running' });
      await eventually(async () => expect(await logsOf(namesake)).toBe('deaf\n'));
      await reaches(server, { containerStatuses, startTime });

      await runtime.stop(namesake.metadata.uid, 1000);
      expect((await runtime.list()).get(namesake.metadata.uid)?.stopping).toBe(true);
      await runtime.stop(namesake.metadata.uid, 1);
      await reaches(namesake, {
        phase: 'Failed',
        containerStatuses: [{ state: { terminated: { exitCode: 137 } } }],
      });
    });

    test('a pod stops gracefully, its secrets go and its last words stay', async () => {
      const followed = logsOf(server, { follow: true });
      await runtime.stop(server.metadata.uid, 1000);
      await reaches(server, { phase: 'Succeeded' });
      expect(await followed).toBe('up\nbye\n');
      const kubeletLogs = `containers/logs/*${server.metadata.uid}/*/*`;
      // The kubelet may leave a dead container to its garbage collection, which runs once a minute.
      await eventually(() => expect(globSync(kubeletLogs, { cwd: options.folder })).toEqual([]), 150_000);
      expect(await logsOf(server, { tailLines: 1 })).toBe('bye\n');
      for (const part of ['manifests', 'pods']) expect(filesHolding(secret, join(tmpfs, part))).toEqual([]);
    });

    test('closing leaves nothing', async () => {
      expect(leftovers(announced)).not.toEqual([]);
      await runtime.close();
      expect(leftovers(announced)).toEqual([]);
      await eventually(() => expect(String(execFileSync('losetup'))).not.toContain(folder));
    });
  },
);
