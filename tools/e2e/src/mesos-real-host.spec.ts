// The double's agent starts an executor with real containers. The tests run in order, and never with NAT.
import { execFileSync } from 'node:child_process';
import { globSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { BUSYBOX_IMAGE, BusyboxImage, eventually, PAUSE_IMAGE } from '@tender/harness';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { MesosWorld, podOn, publicFilesOf } from './mesos.fixture.js';
import { describeInPrivateNamespaces, filesHolding, pidsOf } from './real-host.fixture.js';

const WRITES_AND_WAITS = 'echo written-$((6*7)) >/work/note; echo logged-$((6*7)); exec sleep 86400';

const running = (name: string, ...command: string[]) =>
  podOn('real', name, {
    restartPolicy: 'Never',
    containers: [
      { name: 'main', image: BUSYBOX_IMAGE, command, volumeMounts: [{ name: 'work', mountPath: '/work' }] },
    ],
    volumes: [{ name: 'work', emptyDir: {} }],
  });

describeInPrivateNamespaces(
  'a Mesos agent runs pods in real containers',
  import.meta.filename,
  ({ busybox, cniDir }) => {
    let world: MesosWorld;
    let agent;

    beforeAll(async () => {
      world = await MesosWorld.start();
      const { cluster, mesos } = world;
      const { archive } = new BusyboxImage(cluster.servers.folder('image'), busybox);
      const executor = `tender mesos executor --pod-network host-only --min-free-disk 16Mi \
      --sandbox-image ${PAUSE_IMAGE} --image-archives '${archive}' --cni-dir '${cniDir}'`;
      // The executor must find the kubelet and containerd that were fetched outside.
      const { PATH, HOME, XDG_CACHE_HOME } = process.env;
      const executorEnvironment = { PATH: `${world.bin}:${PATH}`, HOME, XDG_CACHE_HOME };
      agent = await mesos.addAgent({ hostname: 'real', domainSocket: true, executorEnvironment });
      await cluster.create(running('brief', 'true'), running('endless', 'sh', '-c', WRITES_AND_WAITS));
      await cluster
        .up({ ownBus: true, flags: ['--mesos-master', mesos.url, '--mesos-executor', executor] })
        .ready();
    });
    afterEach(({ task }) => {
      if (task.result?.state === 'fail') world.showOutput();
      expect(world.mesos.violations.splice(0)).toEqual([]);
    });
    afterAll(() => world.stop());

    test('a pod finishes', async () => {
      const { status } = await world.reaches('brief', 'Succeeded');
      expect(status.containerStatuses[0].containerID).toMatch(/^containerd:/);
      await world.taskIs('brief', { state: 'TASK_FINISHED', acknowledged: true });
    });

    test("a pod's log and emptyDir are not among the files that the agent serves", async () => {
      await eventually(() => {
        for (const text of ['written-42', 'logged-42'])
          expect(filesHolding(text, world.executorData), text).not.toEqual([]);
      });
      const files = await publicFilesOf(agent);
      expect([...new Set(files.map(([name]) => name))].sort()).toEqual(['stderr', 'stdout']);
      expect(files.join()).toContain('subscribed to the agent');
      expect(files.join()).not.toMatch(/written-|logged-|default\/endless/);
    });

    test('a pod with no limits is held to what Mesos granted its task', async () => {
      await world.reaches('endless', 'Running');
      expect(world.tasksOf('endless').at(-1).resources).toMatchObject({ cpus: 0.25, mem: 256 + 32 });
      const [pid] = pidsOf(/^sleep 86400/);
      const [, cgroup] = /:(\/tender-.*)/.exec(readFileSync(`/proc/${pid}/cgroup`, 'utf8'));
      const limits = (files) =>
        globSync(`/sys/fs/cgroup/{,cpu/,memory/}${cgroup.slice(1)}/{${files}}`).map((file) =>
          parseInt(readFileSync(file, 'utf8')),
        );
      expect(limits('memory.max,memory.limit_in_bytes')).toEqual([256 * 2 ** 20]);
      expect(limits('cpu.max,cpu.cfs_quota_us')).toEqual([25_000]);
    });

    test("a killed executor's guard ends its containers, and leaves nothing behind", async () => {
      await world.reaches('endless', 'Running');
      expect(pidsOf(/^sleep 86400/)).toHaveLength(1);
      const name = basename(globSync('/run/tender-????????')[0]);
      const cgroups = () => globSync(`/sys/fs/cgroup/{,*/}${name}{,-guard}`);
      expect(new Set(cgroups().map((path) => basename(path))).size).toBe(2);

      agent.killExecutor();
      expect((await world.reaches('endless', 'Failed')).status.reason).toBe('ExecutorLost');
      await eventually(() =>
        expect([
          ...pidsOf(/^\S*(containerd|kubelet)|^sleep |^tender-guard/),
          ...cgroups(),
          ...globSync([`/run/${name}`, '/run/tender-guard']),
          ...readdirSync(join(world.executorData, 'mesos')),
        ]).toEqual([]),
      );
      expect(readFileSync('/proc/self/mountinfo', 'utf8')).not.toContain(name);
      expect(execFileSync('ip', ['link'], { encoding: 'utf8' })).not.toContain('tender');
    });
  },
);
