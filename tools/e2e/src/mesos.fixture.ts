// Tender against the Mesos double, which stands in for a real master and agents. Executors are real processes,
// with a simulated runtime wherever Tender has --mesos-simulate.
import { chmodSync, globSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NAMES } from '@tender/contracts';
import { makeCertificate } from '@tender/credentials';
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

/** All that an agent serves at /files to anyone: the text of each file, by its name within its sandbox. */
export async function publicFilesOf({ url }): Promise<[string, string][]> {
  const get = (what, path = '') => fetch(`${url}/files/${what}?${new URLSearchParams({ path })}`);
  const read = async (sandbox, folder) => {
    const files = [];
    for (const { path, mode } of await (await get('browse', folder)).json())
      if (mode.startsWith('d')) files.push(...(await read(sandbox, path)));
      else files.push([relative(sandbox, path), await (await get('download', path)).text()]);
    return files;
  };
  const sandboxes = Object.keys(await (await get('debug')).json());
  return (await Promise.all(sandboxes.map((sandbox) => read(sandbox, sandbox)))).flat();
}

export class MesosWorld {
  cluster: TestCluster;
  mesos: MesosDouble;
  /** The folder that holds `tender`. */
  bin: string;

  /** The executors' --data-dir. */
  executorData: string;
  /** With `tls`: the file of the authority that signed every certificate. */
  caFile: string;
  /** With `tls`: the options of an agent that speaks only TLS, and asks its executors for a certificate. */
  tlsAgent: object;

  /** Agents have `tender` on their PATH. With `tls`, the masters speak only that. */
  static async start({ tls = false, ...options } = {}) {
    const world = new MesosWorld();
    world.cluster = await TestCluster.start();
    const command = world.cluster.writeFile(
      'tender',
      `#!/bin/sh\nexec '${process.execPath}' '${BUNDLE}' "$@"\n`,
    );
    chmodSync(command, 0o755);
    world.bin = dirname(command);
    world.executorData = world.cluster.servers.folder('executors');
    world.mesos = await MesosDouble.start({
      tls: tls ? await world.makeCertificates() : undefined,
      executorEnvironment: {
        TENDER_DATA_DIR: world.executorData,
        NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE ?? '',
        PATH: [world.bin, dirname(process.execPath), '/usr/bin:/bin'].join(':'),
      },
      ...options,
      times: { ...TEST_TIMES, ...options.times },
    });
    return world;
  }

  private async makeCertificates() {
    const signer = await makeCertificate('mesos', { authority: true });
    const uses = { serverAuth: true, clientAuth: true } as const;
    const pair = await makeCertificate('node', { signer, uses, hosts: ['127.0.0.1'] });
    this.caFile = this.cluster.writeFile('mesos-ca.crt', signer.cert);
    const executorEnvironment = {
      LIBPROCESS_SSL_ENABLED: 'true',
      LIBPROCESS_SSL_REQUIRE_CLIENT_CERT: 'true',
      LIBPROCESS_SSL_CA_FILE: this.caFile,
      LIBPROCESS_SSL_CERT_FILE: this.cluster.writeFile('mesos.crt', pair.cert),
      LIBPROCESS_SSL_KEY_FILE: this.cluster.writeFile('mesos.key', pair.key),
    };
    this.tlsAgent = { tls: { ...pair, ca: signer.cert }, executorEnvironment };
    return pair;
  }

  async stop() {
    await this.mesos.stop();
    await this.cluster.stop();
  }

  /** What the live executors log about pods, outside their sandboxes. */
  privateLogs() {
    const cwd = this.executorData;
    return globSync('{,mesos/}*/executor.log', { cwd }).map((file) => readFileSync(join(cwd, file), 'utf8'));
  }

  showOutput() {
    for (const log of this.privateLogs()) console.error(log);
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
    return eventually(async () => {
      const reason = await this.cluster.reasonOf(name);
      expect(reason, reason).toEqual(expect.stringContaining(text));
    });
  }
}
