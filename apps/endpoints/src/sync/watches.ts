import { Reflector } from '@tender/kube';
import type { KubeObject, Node, Pod, Service } from '@tender/kube-model';
import type { ServiceContext } from '@tender/service';
import type { ManagedObject } from '../plan/managed-object.js';
import { ENDPOINTS, SLICES, type Kind } from './kinds.js';
import type { Reconciler } from './reconciler.js';
import type { WriteThroughCache } from './write-through-cache.js';

const SERVICES = '/api/v1/services';
const collectionOf = ({ group, resource }: Kind<ManagedObject>) => `${group}/${resource}`;

/** Feeds the reconciler. Pods and Nodes are watched only while some Service needs them. */
export class Watches {
  private podWatch?: { readonly stop: AbortController; readonly synced: Promise<void> };
  private servicesListed = false;

  constructor(
    private readonly context: ServiceContext,
    private readonly reconciler: Reconciler,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves once all that is needed now has been listed. */
  async start(): Promise<void> {
    const { reconciler } = this;
    await Promise.all([
      this.watchServices(),
      this.watchManaged(SLICES, reconciler.slices),
      this.watchManaged(ENDPOINTS, reconciler.endpoints),
    ]);
    this.servicesListed = true;
    reconciler.setSynced({ objects: true });
    this.updatePodWatch();
    await this.podWatch?.synced;
  }

  private watchServices(): Promise<void> {
    const { kube, log } = this.context;
    const { backendIndex } = this.reconciler;
    return new Reflector<Service>(kube, {
      path: SERVICES,
      log,
      signal: this.signal,
      upsert: (service) => {
        backendIndex.observeService(service);
        this.updatePodWatch();
      },
      remove: (uid) => {
        backendIndex.forgetService(uid);
        this.updatePodWatch();
      },
    }).synced;
  }

  private watchManaged<Item extends ManagedObject>(
    kind: Kind<Item>,
    cache: WriteThroughCache<Item>,
  ): Promise<void> {
    const { kube, log, settings } = this.context;
    let listed = false;
    return new Reflector<KubeObject>(kube, {
      path: collectionOf(kind),
      query: { labelSelector: settings.replaceControllers ? kind.selectors.replacing : kind.selectors.own },
      log,
      signal: this.signal,
      upsert: (object) => {
        const item = kind.read(object);
        const isStockWrite = listed && item.manager === 'stock' && !item.deleting;
        if (isStockWrite) this.reconciler.stockWrites.record(kind.resource, item.key);
        cache.observe(item, isStockWrite);
      },
      remove: (uid, last) => cache.forget(uid, last?.metadata.resourceVersion),
      listed: (version) => {
        listed = true;
        cache.listed(version);
      },
    }).synced;
  }

  private updatePodWatch(): void {
    const { reconciler } = this;
    const wanted = this.context.settings.replaceControllers || reconciler.backendIndex.selecting > 0;
    if (!this.servicesListed || wanted === (this.podWatch !== undefined)) return;
    if (wanted) {
      const stop = new AbortController();
      this.podWatch = { stop, synced: this.watchPods(AbortSignal.any([this.signal, stop.signal])) };
      return;
    }
    this.podWatch?.stop.abort();
    this.podWatch = undefined;
    reconciler.setSynced({ pods: false });
    reconciler.backendIndex.forgetPodsAndNodes();
  }

  private async watchPods(signal: AbortSignal): Promise<void> {
    const { kube, log } = this.context;
    const { backendIndex } = this.reconciler;
    const watches = [
      new Reflector<Node>(kube, {
        path: '/api/v1/nodes',
        log,
        signal,
        upsert: (node) => backendIndex.observeNode(node),
        remove: (uid) => backendIndex.forgetNode(uid),
      }),
      new Reflector<Pod>(kube, {
        path: '/api/v1/pods',
        log,
        signal,
        upsert: (pod) => backendIndex.observePod(pod),
        remove: (uid) => backendIndex.forgetPod(uid),
      }),
    ];
    // They reject only when the signal aborts.
    await Promise.allSettled(watches.map(({ synced }) => synced));
    if (!signal.aborted) this.reconciler.setSynced({ pods: true });
  }
}
