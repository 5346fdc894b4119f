// Tender against the Mesos double, which stands in for a real master and agents. Executors are real processes,
// with a simulated runtime wherever Tender has --mesos-simulate.
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NAMES } from '@tender/contracts';
import { eventually, pod, TenderProcess, TestCluster } from '@tender/harness';
import { MesosDouble, TEST_TIMES } from '@tender/mesos-double';
import { expect } from 'vitest';

export const BUNDLE = fileURLToPath(new URL('../../../dist/tender.mjs', import.meta.url));

/** A pod for the agent of that name. */
export const podOn = (agent: string, name: string, options = {}) =>
  pod(name, {
    tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
    nodeSelector: { 'kubernetes.io/hostname': `mesos-${agent}` },
    automountServiceAccountToken: false,
    requests: { cpu: '100m', memory: '64Mi' },
    ...options,
  });

export const briefly = (time = '300ms') => ({
  restartPolicy: 'Never',
  annotations: { 'scheduling.tender/simulate-run-for': time },
});

export class MesosWorld {
  cluster: TestCluster;
  mesos: MesosDouble;
  /** The folder that holds `tender`. */
  bin: string;

  /** Agents have `tender` on their PATH. */
  static async start(options = {}) {
    const world = new MesosWorld();
    world.cluster = await TestCluster.start();
    const command = world.cluster.writeFile(
      'tender',
      `#!/bin/sh\nexec '${process.execPath}' '${BUNDLE}' "$@"\n`,
    );
    chmodSync(command, 0o755);
    world.bin = dirname(command);
    world.mesos = await MesosDouble.start({
      executorEnvironment: {
        NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE ?? '',
        PATH: [world.bin, dirname(process.execPath), '/usr/bin:/bin'].join(':'),
      },
      ...options,
      times: { ...TEST_TIMES, ...options.times },
    });
    return world;
  }

  async stop() {
    await this.mesos.stop();
    await this.cluster.stop();
  }

  showOutput() {
    for (const { output } of this.cluster.tenders) console.error(output);
    for (const { agentId, output } of this.mesos.executors())
      console.error(`executor on ${agentId}\n${output()}`);
  }

  /** Gives the pod once it is in that phase. */
  reaches(name: string, phase: string) {
    return eventually(async () => {
      const found = await this.cluster.pod(name);
      expect(found.status, name).toMatchObject({ phase });
      return found;
    });
  }

  /** Creates the pods, and waits until Kubernetes and Mesos both say that they run. */
  async run(...pods) {
    await this.cluster.create(...pods);
    for (const { metadata } of pods) {
      await this.reaches(metadata.name, 'Running');
      await this.taskIs(metadata.name, { state: 'TASK_RUNNING', acknowledged: true });
    }
  }

  /**
   * Oldest first. Their number varies: a late write of why the pod waits voids a claim whose task Mesos already has.
   * That task is killed without running, and another follows. So judge the last one, or those that ran.
   */
  tasksOf(name: string) {
    return this.mesos.tasks().filter((task) => task.name === `${name}.default`);
  }

  /** Waits for the pod's latest task to match. */
  taskIs(name: string, expected: object) {
    return eventually(() => {
      const task = this.tasksOf(name).at(-1);
      expect(task, name).toMatchObject(expected);
      return task;
    });
  }

  /** Runs a command beside the Tender under test. */
  async ask(...args: string[]) {
    const command = new TenderProcess([...args, '--data-dir', this.cluster.servers.folder('tender')]);
    return { code: await command.exited(), output: command.output };
  }

  node(agent: string) {
    return eventually(() => this.cluster.kube.get(`/api/v1/nodes/mesos-${agent}`));
  }

  waitsWith(name: string, text: string) {
    return eventually(async () =>
      expect(await this.cluster.reasonOf(name)).toEqual(expect.stringContaining(text)),
    );
  }
}
