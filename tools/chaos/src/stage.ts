import { setMaxListeners } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { aborted, waitUntil } from '@tender/async';
import { inviteHost } from '@tender/credentials';
import { node, numbered, Objects, TenderProcess } from '@tender/harness';
import { KubeClient, loadKubeconfig } from '@tender/kube';
import {
  natsCredsFile,
  Servers,
  startControlPlane,
  startNatsCluster,
  type ControlPlane,
  type Nats,
} from '@tender/sandbox';
import { NODE_MILLI_CPU } from './audit.js';
import { PRIORITY_CLASSES } from './workload.js';

export const LEADERS = ['queue', 'offers', 'relay'] as const;
export const SERVICES = [...LEADERS, 'binder'] as const;
export type Leader = (typeof LEADERS)[number];
export type Role = (typeof SERVICES)[number] | 'host';

export const NODES = numbered('node-', 5);
export const HOSTS = ['host-0'] as const;
export const CONTROL_PLANE = { controllerManager: false };

/** It only bounds a failure. A pod's longest backoff is a minute. */
const PATIENCE_MS = 150_000;
// This code runs from the bundle in dist/.
const COMPILE_CACHE = fileURLToPath(new URL('../node_modules/.cache/tender', import.meta.url));

type Answer<T> = T | false | undefined;

export interface StageOptions {
  readonly leaseDuration?: number;
  /** A folder for the output of every process. */
  readonly logs?: string;
}

/** Runs `work` on real servers and processes. However it ends, no process and no file is left. */
export async function withStage<T>(
  options: StageOptions,
  interrupted: AbortSignal,
  work: (stage: Stage) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'tender-chaos-'));
  const servers = await Servers.open(folder, { randomPorts: true });
  const over = new AbortController();
  const fail = (error: unknown) => over.abort(error);
  void servers.failed.then(fail);
  const signal = AbortSignal.any([interrupted, over.signal]);
  setMaxListeners(0);
  // Stopping at once also ends the waits that take no signal, such as that for a server's start.
  const stopped = aborted(signal).then(() => servers.stop(undefined, 'SIGKILL'));
  let stage: Stage | undefined;
  try {
    // In turn, so that after an interruption no start is still writing to the folder.
    const nats = await startNatsCluster(servers);
    const plane = await startControlPlane(servers, CONTROL_PLANE);
    stage = new Stage(options, servers, plane, nats, signal, fail);
    await stage.deploy();
    return await work(stage);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    over.abort();
    await Promise.all([stopped, stage?.close()]);
    await rm(folder, { recursive: true, force: true });
  }
}

/** Two processes of each service and a simulated lent host, with the servers that they use. */
export class Stage {
  readonly kube: KubeClient;
  /** Those that should be running. */
  readonly processes = new Map<TenderProcess, Role>();
  private readonly everStarted: [TenderProcess, Role][] = [];

  constructor(
    private readonly options: StageOptions,
    readonly servers: Servers,
    readonly plane: ControlPlane,
    readonly nats: Nats,
    readonly signal: AbortSignal,
    readonly fail: (error: unknown) => void,
  ) {
    this.kube = new KubeClient(loadKubeconfig(plane.kubeconfig));
  }

  async deploy(): Promise<void> {
    const { kube, servers } = this;
    const allocatable = { cpu: `${NODE_MILLI_CPU}m` };
    await new Objects(kube).create(...PRIORITY_CLASSES, ...NODES.map((name) => node(name, { allocatable })));
    const scheduler = { schedulerName: 'tender', leaseNamespace: 'kube-system' };
    const invitation = await inviteHost({ ...scheduler, dataDir: servers.dataDir, kube, node: HOSTS[0] });
    await writeFile(this.invitationFile, JSON.stringify(invitation), { mode: 0o600 });
    for (const role of [...SERVICES, ...SERVICES, 'host'] as const) this.start(role);
    await this.untilReady();
  }

  start(role: Role): TenderProcess {
    this.signal.throwIfAborted();
    const started = new TenderProcess(this.argumentsOf(role), { NODE_COMPILE_CACHE: COMPILE_CACHE });
    this.processes.set(started, role);
    this.everStarted.push([started, role]);
    return started;
  }

  /** Sends the signal at once, and resolves when the process has ended. */
  async stop(victim: TenderProcess, signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    const role = this.processes.get(victim);
    this.processes.delete(victim);
    victim.signal(signal);
    await this.until(`${role} has stopped`, () => victim.exit !== undefined);
    if (signal === 'SIGTERM' && victim.exit !== 0) throw new Error(`${role} stopped with ${victim.exit}`);
  }

  all(role: Role): TenderProcess[] {
    return [...this.processes].flatMap(([one, its]) => (its === role ? one : []));
  }

  /** The holder of the service's Lease. Of binders and hosts, the oldest. */
  busiest(role: Role): Promise<TenderProcess> {
    return this.until(`there is a leading ${role}`, async () => {
      const holder = role === 'binder' || role === 'host' ? undefined : await this.holderOf(role);
      return this.all(role).find(({ pid }) => holder?.endsWith(`/${pid}`) ?? true);
    });
  }

  /** Waits until every service's process gives this status on this route. */
  async untilProbes(
    route: '/healthz' | '/readyz',
    status: number,
    among = this.processes.keys().toArray(),
  ): Promise<void> {
    for (const one of among) {
      const role = this.processes.get(one);
      if (role === 'host') continue;
      const answers = async () =>
        one.output.includes('serving /healthz') && (await one.probe(route)).status === status;
      await this.until(`${route} of ${role} gives ${status}`, () => answers().catch(() => false));
    }
  }

  untilReady(among?: TenderProcess[]): Promise<void> {
    return this.untilProbes('/readyz', 200, among);
  }

  /** Gives the first answer that is not false or missing. */
  async until<T>(what: string, ask: () => Answer<T> | Promise<Answer<T>>): Promise<T> {
    let answer: Answer<T>;
    await this.within(async () => !!(answer = await ask()));
    if (!answer) throw new Error(`waited ${PATIENCE_MS / 1000} s in vain until ${what}`);
    return answer;
  }

  /** Says whether the condition came true in time. It throws if a process has ended unasked. */
  within(condition: () => boolean | Promise<boolean>): Promise<boolean> {
    return waitUntil(() => {
      this.signal.throwIfAborted();
      for (const [{ exit, output }, role] of this.processes)
        if (exit !== undefined)
          throw new Error(`${role} ended by itself with ${exit}: ${output.slice(-500)}`);
      return condition();
    }, PATIENCE_MS);
  }

  async close(): Promise<void> {
    const { logs } = this.options;
    await Promise.all(this.everStarted.map(([one]) => one.stop('SIGKILL')));
    await this.kube.close();
    if (!logs) return;
    for (const [index, [{ output }, role]] of this.everStarted.entries())
      await writeFile(join(logs, `${role}-${index}.log`), output);
  }

  private async holderOf(service: Leader): Promise<string> {
    const lease = `/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/tender-${service}`;
    return (await this.kube.get<{ spec: { holderIdentity?: string } }>(lease)).spec.holderIdentity ?? '';
  }

  private get invitationFile(): string {
    return join(this.servers.dataDir, 'invitation.json');
  }

  private argumentsOf(role: Role): string[] {
    const { servers, plane, nats, options } = this;
    if (role === 'host') {
      const loan = ['--simulate', `--cpu=${NODE_MILLI_CPU / 1000}`, '--memory=8Gi'];
      return ['lend', `--invite=${this.invitationFile}`, `--data-dir=${servers.folder('host')}`, ...loan];
    }
    return [
      'run',
      role,
      `--kubeconfig=${plane.kubeconfig}`,
      `--nats-url=${nats.url}`,
      `--nats-creds-file=${natsCredsFile(servers.dataDir)}`,
      ...(options.leaseDuration ? [`--lease-duration=${options.leaseDuration}ms`] : []),
      '--http-port=0',
    ];
  }
}
