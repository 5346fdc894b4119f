import type { V1Pod } from '@kubernetes/client-node';
import { WorkQueue } from '@tender/async';
import { ignoring, messageOf, podPath, Reflector, type KubeClient } from '@tender/kube';
import type { KubeObject } from '@tender/kube-model';
import type { Logger } from 'pino';
import type { SimulatedNode } from './nodes.js';
import { PodAddressPool } from './pod-addresses.js';
import { nextStep } from './pod-lifecycle.js';

const CONCURRENT_WRITES = 4;

type Pod = V1Pod & KubeObject;

/** Simulates the kubelet for the pods of simulated nodes. */
export class PodRunner {
  private readonly pods = new Map<string, { pod: Pod; node: SimulatedNode }>();
  private readonly addresses = new PodAddressPool();
  private readonly ownNodes = new Set<string>();
  private readonly queue: WorkQueue<string>;
  /** Resolves once every existing pod is known, and with it every address in use. */
  readonly synced: Promise<unknown>;

  constructor(
    private readonly kube: KubeClient,
    nodes: readonly SimulatedNode[],
    private readonly options: { log: Logger; signal: AbortSignal },
  ) {
    this.queue = new WorkQueue({
      concurrency: CONCURRENT_WRITES,
      signal: options.signal,
      work: (uid) => this.advance(uid),
      onError: (error, uid) =>
        options.log.warn({ uid }, `cannot update a simulated pod: ${messageOf(error)}`),
    });
    this.synced = Promise.all(nodes.map((node) => this.watchPodsOf(node).synced));
  }

  /** Pods are left alone until their node is known to be ours. Call this only after `synced`. */
  setOwned(nodeName: string, owned: boolean): void {
    if (owned === this.ownNodes.has(nodeName)) return;
    if (owned) this.ownNodes.add(nodeName);
    else this.ownNodes.delete(nodeName);
    for (const [uid, { node }] of this.pods) if (node.name === nodeName) this.queue.add(uid);
  }

  private watchPodsOf(node: SimulatedNode): Reflector<Pod> {
    return new Reflector<Pod>(this.kube, {
      ...this.options,
      path: '/api/v1/pods',
      query: { fieldSelector: `spec.nodeName=${node.name}` },
      upsert: (pod) => {
        const { uid } = pod.metadata;
        this.pods.set(uid, { pod, node });
        if (pod.status?.podIP) this.addresses.keep(uid, pod.status.podIP);
        this.queue.add(uid);
      },
      remove: (uid) => {
        this.pods.delete(uid);
        this.addresses.release(uid);
      },
    });
  }

  private async advance(uid: string): Promise<void> {
    const known = this.pods.get(uid);
    if (!known || !this.ownNodes.has(known.node.name)) return;
    const { name, namespace = '', resourceVersion } = known.pod.metadata;
    const path = podPath({ namespace, name });
    const { signal } = this.options;
    // The pod is gone or has changed, and the watch will queue it again if needed.
    const ignoreStale = ignoring(404, 409);

    const step = nextStep(
      known.pod,
      { hostIP: known.node.hostIP, podIP: this.addresses.addressOf(uid) },
      new Date(),
    );
    if (step.kind === 'report') {
      const patch = { metadata: { uid, resourceVersion }, status: step.status };
      await this.kube.patch(`${path}/status`, 'strategic', patch, { signal }).catch(ignoreStale);
    } else if (step.kind === 'delete') {
      await this.kube
        .delete(path, { gracePeriodSeconds: 0, preconditions: { uid } }, { signal })
        .catch(ignoreStale);
    } else if (step.kind === 'wait') {
      setTimeout(() => this.queue.add(uid), step.ms).unref();
    }
  }
}
