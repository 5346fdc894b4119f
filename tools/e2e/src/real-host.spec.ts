// A lent host with real containers, through the real commands. The tests run in order, and never with NAT.
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import {
  BUNDLE,
  BUSYBOX_IMAGE,
  BusyboxImage,
  eventually,
  PAUSE_IMAGE,
  serviceOf,
  TenderProcess,
} from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import type { Pod } from '@tender/kube-model';
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test } from 'vitest';
import {
  connectClient,
  describeInPrivateNamespaces,
  fetchAsClient,
  filesHolding,
  leftovers,
  pidsOf,
  VETH_ADDRESS,
  writeCdiSpec,
} from './real-host.fixture.js';

const NODE = 'spare';
// The kubelet must not take any of it for a reference to a variable.
const password = `${randomUUID()}$(KUBERNETES_PORT)$$`;

const podSpec = (script: string, container: object = {}) => ({
  schedulerName: 'tender',
  nodeSelector: { 'kubernetes.io/hostname': NODE },
  tolerations: [{ key: 'scheduling.tender/lent', operator: 'Exists' }],
  volumes: [
    { name: 'site', configMap: { name: 'site' } },
    { name: 'login', secret: { secretName: 'login' } },
  ],
  containers: [
    {
      name: 'main',
      image: BUSYBOX_IMAGE,
      command: ['sh', '-c', script],
      env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }],
      volumeMounts: [
        { name: 'site', mountPath: '/www' },
        { name: 'login', mountPath: '/login' },
      ],
      ...container,
    },
  ],
});

const JOB_SCRIPT = `set -e; test "$PASSWORD" = "$(cat /login/password)"; echo \${#PASSWORD}; hostname
  cat /www/index.html; echo; ls /dev/fake* /var/run/secrets/kubernetes.io/serviceaccount/token`;
const SERVER_SCRIPT = `trap 'echo bye; exit 0' TERM; echo up; mkdir /srv; ln -s /www /login /srv; httpd -p 8080 -h /srv
  until grep -q second /www/index.html; do sleep 0.1; done; echo changed; while sleep 0.1; do :; done`;

const OBJECTS = [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password } },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'site' }, data: { 'index.html': 'first' } },
  {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'job' },
    spec: {
      template: {
        spec: {
          ...podSpec(JOB_SCRIPT, { resources: { limits: { 'example.com/fake': '1' } } }),
          restartPolicy: 'Never',
          automountServiceAccountToken: true,
        },
      },
    },
  },
  {
    apiVersion: 'v1',
    kind: 'Pod',
    // The finalizer keeps its last status for the test to read.
    metadata: { name: 'server', finalizers: ['example.com/keep'] },
    spec: podSpec(SERVER_SCRIPT, { readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 } }),
  },
  {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'web', labels: { app: 'web' } },
    spec: {
      ...podSpec(`trap 'exit 0' TERM; httpd -p 31080 -h /www; while sleep 0.1; do :; done`, {
        ports: [{ name: 'http', containerPort: 31080 }],
      }),
      hostNetwork: true,
    },
  },
  {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'hog' },
    spec: podSpec(`trap 'cat /dev/zero >/hoard' USR1; while sleep 0.1; do :; done`),
  },
  serviceOf('web', { selects: 'app=web', ports: [{ port: 80, targetPort: 'http' }] }),
];

describeInPrivateNamespaces(
  'a lent host runs a Job and a server in real containers',
  import.meta.filename,
  ({ busybox, cniDir }) => {
    const folder = mkdtempSync(join(tmpdir(), 'tender real host '));
    const [cluster, host, invitation] = ['cluster', 'host', 'invitation.json'].map((name) =>
      join(folder, name),
    );
    const lendFlags = Object.entries({
      invite: invitation,
      'data-dir': host,
      cpu: '1',
      memory: '512Mi',
      disk: '128Mi',
      'min-free-disk': '16Mi',
      'pod-network': 'host-only',
      allow: 'host-namespaces',
      address: VETH_ADDRESS,
      'sandbox-image': PAUSE_IMAGE,
      'image-archives': new BusyboxImage(join(folder, 'image'), busybox).archive,
      'cni-dir': cniDir,
      'cdi-dir': writeCdiSpec(join(folder, 'cdi')),
      device: 'example.com/fake=example.com/fake',
    }).flatMap(([flag, value]) => [`--${flag}`, value]);
    const kubectlFlags = [
      '--kubeconfig',
      join(cluster, 'kubeconfig'),
      '--cache-dir',
      join(folder, 'kubectl'),
    ];
    let kubectlPath: string;
    let up: TenderProcess;
    let lend: TenderProcess;

    const kubectl = async (...args: string[]) =>
      (await promisify(execFile)(kubectlPath, [...kubectlFlags, ...args])).stdout;
    const server = async () => JSON.parse(await kubectl('get', 'pod/server', '-o', 'json')) as Pod;
    const served = async (path: string) =>
      (await fetch(`http://${(await server()).status?.podIP}:8080${path}`)).text();
    const setPage = (page: string) =>
      kubectl('patch', 'configmap/site', '-p', JSON.stringify({ data: { 'index.html': page } }));

    beforeAll(async () => {
      ({ kubectl: kubectlPath } = await findPrograms(['kubectl']));
      connectClient();
      up = await new TenderProcess(['up', '--data-dir', cluster, '--pod-refresh-interval', '1s']).ready();
      const invite = new TenderProcess([
        'invite',
        NODE,
        '--address',
        `${VETH_ADDRESS}/32`,
        '--data-dir',
        cluster,
      ]);
      expect(await invite.exited(), invite.output).toBe(0);
      writeFileSync(invitation, (await invite.says(/^\{.*\}$/ms))[0], { mode: 0o600 });
      lend = new TenderProcess(['lend', ...lendFlags]);

      const objects = join(folder, 'objects.json');
      writeFileSync(objects, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: OBJECTS }));
      await eventually(() => kubectl('apply', '-f', objects));
    });
    beforeEach(() =>
      onTestFailed(async () =>
        console.log(up.output.slice(-4000), lend.output, await kubectl('describe', 'pods')),
      ),
    );
    afterAll(async () => {
      await lend?.stop();
      await up?.stop();
    });

    test('the Job completes, having read its Secret, ConfigMap, token and device', async () => {
      await kubectl('wait', 'job/job', '--for=condition=Complete', '--timeout=90s');
      const name = await kubectl(
        'get',
        'pods',
        '-l',
        'job-name=job',
        '-o',
        'jsonpath={.items[*].metadata.name}',
      );
      expect((await kubectl('logs', 'job/job')).split('\n')).toEqual([
        ...[`${password.length}`, name, 'first'],
        ...['/dev/fake0', '/var/run/secrets/kubernetes.io/serviceaccount/token', ''],
      ]);
    });

    test("the server answers at its pod's address, and its Secret is on no disk of the host", async () => {
      await kubectl('wait', 'pod/server', '--for=condition=Ready', '--timeout=60s');
      expect(await served('/www/index.html')).toBe('first');
      expect(await served('/login/password')).toBe(password);
      expect(filesHolding(password, host)).toEqual([]);
      expect(lend.output + up.output).not.toContain(password);
    });

    test("a Service's published address leads to a pod in the host's network", async () => {
      await kubectl('wait', 'pod/web', '--for=condition=Ready', '--timeout=60s');
      const ready =
        '{.items[*].endpoints[?(@.conditions.ready==true)].addresses[0]}:{.items[*].ports[0].port}';
      await eventually(async () => {
        const published = await kubectl(
          'get',
          'endpointslices',
          '-l',
          'kubernetes.io/service-name=web',
          '-o',
          `jsonpath=${ready}`,
        );
        expect(published).toBe(`${VETH_ADDRESS}:31080`);
        expect(fetchAsClient(`http://${published}/index.html`)).toBe('first');
      });
    });

    test('a killed executor is succeeded, and the same container goes on, with new files and followed logs', async () => {
      const before = (await server()).status?.containerStatuses;
      await kubectl('wait', 'pod/hog', '--for=condition=Ready', '--timeout=60s');
      await lend.stop('SIGKILL');
      // With no executor to watch it, a pod writes until the lent disk is full. The next test has its end.
      process.kill(Math.min(...pidsOf(/^sh -c trap .*hoard/)), 'SIGUSR1');
      await eventually(() =>
        expect(statfsSync(join(host, 'lend/runtime/containers')).bavail).toBeLessThan(99),
      );
      expect(await served('/www/index.html')).toBe('first');
      lend = new TenderProcess(['lend', ...lendFlags.map((flag) => (flag === '128Mi' ? '1Pi' : flag))]);
      await eventually(async () =>
        expect(await kubectl('logs', 'server', '--request-timeout=3s')).toBe('up\n'),
      );

      const follower = spawn(kubectlPath, [...kubectlFlags, 'logs', '-f', 'server']);
      let followed = '';
      follower.stdout.on('data', (chunk) => (followed += chunk));
      await eventually(() => expect(followed).toBe('up\n'));
      await setPage('second');
      await eventually(() => expect(followed).toBe('up\nchanged\n'));
      follower.kill();
      await once(follower, 'close');
      expect(await served('/www/index.html')).toBe('second');
      expect((await server()).status?.containerStatuses).toEqual(before);
    });

    test('the pod that filled the disk is Evicted, and the disk has kept its size', async () => {
      await kubectl('wait', 'pod/hog', '--for=jsonpath={.status.phase}=Failed', '--timeout=60s');
      const { status } = JSON.parse(await kubectl('get', 'pod/hog', '-o', 'json')) as Pod;
      expect(status).toMatchObject({ reason: 'Evicted', message: expect.stringContaining('128Mi (--disk)') });
      expect(status?.conditions).toContainEqual(
        expect.objectContaining({ type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' }),
      );
      const lent = await kubectl(
        'get',
        'node',
        NODE,
        '-o',
        'jsonpath={.status.allocatable.ephemeral-storage}',
      );
      expect(lent).toBe('128Mi');
      expect(lend.output).toContain('lend 128Mi of disk: --disk applies from the next loan');
    });

    test('SIGTERM takes the host back, and leaves nothing on it', async () => {
      expect(await lend.stop()).toBe(0);
      expect(leftovers(lend.output)).toEqual([]);
      expect(await kubectl('get', 'nodes', '-l', 'scheduling.tender/ended', '-o=name')).toBe(
        `node/${NODE}\n`,
      );
      expect(await kubectl('logs', 'server')).toBe('up\nchanged\nbye\n');
      expect(await kubectl('logs', 'job/job', '--tail=2')).toMatch(/^\/dev\/fake0\n.*token\n$/);
      const { status } = await server();
      expect(status).toMatchObject({
        phase: 'Failed',
        containerStatuses: [{ state: { terminated: { exitCode: 0 } } }],
      });
      expect(status?.conditions).toContainEqual(
        expect.objectContaining({ type: 'DisruptionTarget', status: 'True' }),
      );
    });

    /** Lends the host anew, with a pod that ignores SIGTERM. */
    async function lendWithSleeper(name: string, start: () => TenderProcess): Promise<void> {
      lend = start();
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: podSpec('exec sleep 86400') };
      writeFileSync(join(folder, 'sleeper.json'), JSON.stringify(pod));
      await kubectl('apply', '-f', join(folder, 'sleeper.json'));
      await eventually(() => expect(pidsOf(/^sleep 86400/)).toHaveLength(1));
    }

    test('containers end at the deadline with no executor and no Tender, and a late restart lends nothing', async () => {
      const bundle = join(folder, 'removed.mjs');
      copyFileSync(BUNDLE, bundle);
      await lendWithSleeper('sleeper', () => new TenderProcess(['lend', ...lendFlags], {}, bundle));
      const announced = lend.output;
      expect(await lend.stop('SIGUSR2')).toBe(0);
      // The end is set only now, so that the pod may take any time to start.
      const shortLoan = ['lend', ...lendFlags, '--for', '8s'];
      lend = new TenderProcess(shortLoan, {}, bundle);
      const endsAt = () => JSON.parse(readFileSync('/run/tender-guard/runtime.json', 'utf8')).deadline.endsAt;
      await eventually(() => expect(endsAt()).toBeLessThan(Date.now() + 8000));
      const end = endsAt();
      await lend.stop('SIGKILL');
      rmSync(bundle);
      await eventually(() => expect(leftovers(announced)).toEqual([]));

      await eventually(() => expect(Date.now()).toBeGreaterThan(end));
      lend = new TenderProcess(shortLoan);
      await lend.says(/this loan ended at/);
      expect(await lend.exited()).toBe(0);
    });
  },
);
