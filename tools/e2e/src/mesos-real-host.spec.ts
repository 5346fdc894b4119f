// The double's agent starts an executor with real containers. The tests run in order, and never with NAT.
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { BUSYBOX_IMAGE, BusyboxImage, eventually, PAUSE_IMAGE } from '@tender/harness';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { MesosWorld, podOn } from './mesos.fixture.js';
import { describeInPrivateNamespaces, pidsOf } from './real-host.fixture.js';

const running = (name: string, ...command: string[]) =>
  podOn('real', name, {
    restartPolicy: 'Never',
    containers: [{ name: 'main', image: BUSYBOX_IMAGE, command }],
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
      agent = await mesos.addAgent({ hostname: 'real', executorEnvironment });
      await cluster.create(running('brief', 'true'), running('endless', 'sleep', '86400'));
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
        ]).toEqual([]),
      );
      expect(readFileSync('/proc/self/mountinfo', 'utf8')).not.toContain(name);
      expect(execFileSync('ip', ['link'], { encoding: 'utf8' })).not.toContain('tender');
    });
  },
);
