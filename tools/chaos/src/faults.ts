import { rm } from 'node:fs/promises';
import type { CoreV1Event } from '@kubernetes/client-node';
import { jetstreamManager, type JetStreamManager } from '@nats-io/jetstream';
import { connectToNats } from '@tender/bus';
import { listAll } from '@tender/kube';
import type { Stored } from '@tender/kube-model';
import { NATS_MEMBERS, startControlPlane, startNatsCluster } from '@tender/sandbox';
import { compactEtcd } from './compact.js';
import type { Load } from './load.js';
import { CONTROL_PLANE, SERVICES, type Role, type Stage } from './stage.js';
import { installWebhook } from './webhook.js';

const STREAM = 'tender_tender_claims';
const BINDINGS_TO_CATCH = 4;

export interface Scene {
  readonly stage: Stage;
  readonly load: Load;
  /** Times how long it is from now until new pods are bound, on a node and on the lent host. */
  readonly resumes: () => Promise<void>;
}

/** Does its harm and undoes it. It throws if Tender does not behave meanwhile. */
type Fault = (scene: Scene) => Promise<void>;

const kill =
  (role: Role): Fault =>
  async ({ stage, resumes }) => {
    await stage.stop(await stage.busiest(role), 'SIGKILL');
    stage.start(role);
    await resumes();
  };

/** A leader's work can resume only once its Lease has run out, so it wakes to find a successor. */
const freeze =
  (role: Role): Fault =>
  async ({ stage, load, resumes }) => {
    const victim = await stage.busiest(role);
    victim.signal('SIGSTOP');
    await resumes();
    victim.signal('SIGCONT');
    await load.canary(role === 'relay' ? 'lent' : 'nodes');
  };

/** The server that leads the stream goes, and the ledger then changes hands with only two servers left. */
const loseNatsServer: Fault = async ({ stage, load, resumes }) => {
  await stage.servers.stop(await streamLeader(stage), 'SIGKILL');
  await resumes();
  await stage.stop(await stage.busiest('offers'), 'SIGTERM');
  stage.start('offers');
  await load.canary('nodes');
  await startNatsCluster(stage.servers);
};

/** A server comes back with a stream that was deleted and made again while it was away. */
const replaceStream: Fault = async ({ stage, load, resumes }) => {
  await stage.servers.stop(await streamLeader(stage), 'SIGKILL');
  await load.canary('nodes');
  await askJetStream(stage, 'the stream is deleted', ({ streams }) => streams.delete(STREAM));
  await resumes();
  await startNatsCluster(stage.servers);
  await load.canary('nodes');
};

const loseNatsData: Fault = async ({ stage, resumes }) => {
  const { servers } = stage;
  await Promise.all(NATS_MEMBERS.map((name) => servers.stop(name, 'SIGKILL')));
  for (const name of NATS_MEMBERS) await rm(servers.folder(name), { recursive: true });
  await untilLiveButUnready(stage);
  await startNatsCluster(servers);
  await resumes();
};

const restartApiServer: Fault = async ({ stage, resumes }) => {
  const { servers, kube } = stage;
  // A write that no watch of Tender's follows, so that the compaction is ahead of them.
  const { metadata } = await kube.create<Stored<object>>('/api/v1/namespaces/default/configmaps', {
    metadata: { generateName: 'compaction-' },
  });
  await servers.stop('kube-apiserver', 'SIGKILL');
  await compactEtcd(servers, Number(metadata.resourceVersion));
  await untilLiveButUnready(stage);
  await startControlPlane(servers, CONTROL_PLANE);
  await resumes();
};

const rejectBindings: Fault = async ({ stage, resumes }) => {
  const webhook = await installWebhook(stage, 'reject');
  await stage.until('the webhook has rejected Bindings', () => webhook.caught >= BINDINGS_TO_CATCH);
  await webhook.remove();
  await resumes();
};

/** The held Bindings go on only after a new ledger has given their room away. */
const stallBindings: Fault = async (scene) => {
  const webhook = await installWebhook(scene.stage, 'stall');
  await scene.stage.until('the webhook holds Bindings', () => webhook.caught >= BINDINGS_TO_CATCH);
  await scene.stage.stop(await scene.stage.busiest('offers'), 'SIGKILL');
  webhook.relent();
  scene.stage.start('offers');
  await scene.resumes();
  await webhook.remove();
};

/** Replaces the processes of each service one by one, and all services at once, as an upgrade does. */
const rollingRestart: Fault = async ({ stage, load, resumes }) => {
  const startedAt = performance.now();
  for (let turn = 0; turn < 2; turn++) {
    const old = SERVICES.flatMap((role) => stage.all(role).slice(0, 1));
    await stage.untilReady(SERVICES.map((role) => stage.start(role)));
    await Promise.all([...old.map((one) => stage.stop(one, 'SIGTERM')), resumes()]);
  }
  const unreported = new Set(
    load.audit.pods.entries().flatMap(([name, { boundAt = 0 }]) => (boundAt > startedAt ? [name] : [])),
  );
  await stage.within(async () => {
    const events = await listAll<Stored<CoreV1Event>>(stage.kube, '/api/v1/namespaces/default/events', {
      fieldSelector: 'reason=Scheduled',
    });
    for (const { involvedObject } of events) unreported.delete(involvedObject.name ?? '');
    return unreported.size === 0;
  });
  if (unreported.size > 0) throw new Error(`no Scheduled event for ${[...unreported].join(', ')}`);
};

export const FAULTS = {
  'kill-queue': kill('queue'),
  'kill-offers': kill('offers'),
  'kill-binder': kill('binder'),
  'kill-relay': kill('relay'),
  'kill-host': kill('host'),
  'freeze-queue': freeze('queue'),
  'freeze-offers': freeze('offers'),
  'freeze-binder': freeze('binder'),
  'freeze-relay': freeze('relay'),
  'nats-server': loseNatsServer,
  'nats-stream': replaceStream,
  'nats-data': loseNatsData,
  'api-restart': restartApiServer,
  'webhook-rejects': rejectBindings,
  'webhook-stalls': stallBindings,
  'rolling-restart': rollingRestart,
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;
export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];

async function untilLiveButUnready(stage: Stage): Promise<void> {
  await stage.untilProbes('/readyz', 503);
  await stage.untilProbes('/healthz', 200);
}

/** It waits for three current replicas: with fewer, the loss of a server would be a second fault. */
function streamLeader(stage: Stage): Promise<string> {
  return askJetStream(stage, 'the stream has three current replicas', async ({ streams }) => {
    const { cluster } = await streams.info(STREAM);
    return cluster?.replicas?.filter(({ current }) => current).length === 2 ? cluster.leader : undefined;
  });
}

async function askJetStream<T>(
  stage: Stage,
  what: string,
  ask: (manager: JetStreamManager) => Promise<T | undefined>,
): Promise<T> {
  const connection = await connectToNats(stage.nats);
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false, timeout: 2000 });
    return await stage.until(what, () => ask(manager).catch(() => undefined));
  } finally {
    await connection.close();
  }
}
