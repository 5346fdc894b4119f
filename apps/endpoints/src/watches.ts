import { Reflector } from '@tender/kube';
import type { KubeObject, Node, Pod, Service } from '@tender/kube-model';
import type { ServiceContext } from '@tender/service';
import { ENDPOINTS, SLICES, type Kind } from './kinds.js';
import type { Published } from './published.js';
import type { Publisher } from './publisher.js';
import type { Shelf } from './shelf.js';

const SERVICES = '/api/v1/services';
const collectionOf = ({ group, resource }: Kind<Published>) => `${group}/${resource}`;

/** Feeds the publisher. Pods and Nodes are watched only while some Service needs them. */
export class Watches {
  private podWatch?: { readonly stop: AbortController; readonly synced: Promise<void> };
  private servicesListed = false;

  constructor(
    private readonly context: ServiceContext,
    private readonly publisher: Publisher,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves once all that is needed now has been listed. */
  async start(): Promise<void> {
    const { publisher } = this;
    await Promise.all([
      this.watchServices(),
      this.watchPublished(SLICES, publisher.slices),
      this.watchPublished(ENDPOINTS, publisher.endpoints),
    ]);
    this.servicesListed = true;
    publisher.setKnown({ objects: true });
    this.followDemand();
    await this.podWatch?.synced;
  }

  private watchServices(): Promise<void> {
    const { kube, log } = this.context;
    const { directory } = this.publisher;
    return new Reflector<Service>(kube, {
      path: SERVICES,
      log,
      signal: this.signal,
      upsert: (service) => {
        directory.observeService(service);
        this.followDemand();
      },
      remove: (uid) => {
        directory.forgetService(uid);
        this.followDemand();
      },
    }).synced;
  }

  private watchPublished<Item extends Published>(kind: Kind<Item>, shelf: Shelf<Item>): Promise<void> {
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
        if (isStockWrite) this.publisher.stockWrites.saw(kind.resource, item.key);
        shelf.observe(item, isStockWrite);
      },
      remove: (uid, last) => shelf.forget(uid, last?.metadata.resourceVersion),
      listed: (version) => {
        listed = true;
        shelf.listed(version);
      },
    }).synced;
  }

  private followDemand(): void {
    const { publisher } = this;
    const wanted = this.context.settings.replaceControllers || publisher.directory.selecting > 0;
    if (!this.servicesListed || wanted === (this.podWatch !== undefined)) return;
    if (wanted) {
      const stop = new AbortController();
      this.podWatch = { stop, synced: this.watchPods(AbortSignal.any([this.signal, stop.signal])) };
      return;
    }
    this.podWatch?.stop.abort();
    this.podWatch = undefined;
    publisher.setKnown({ pods: false });
    publisher.directory.forgetPodsAndNodes();
  }

  private async watchPods(signal: AbortSignal): Promise<void> {
    const { kube, log } = this.context;
    const { directory } = this.publisher;
    const watches = [
      new Reflector<Node>(kube, {
        path: '/api/v1/nodes',
        log,
        signal,
        upsert: (node) => directory.observeNode(node),
        remove: (uid) => directory.forgetNode(uid),
      }),
      new Reflector<Pod>(kube, {
        path: '/api/v1/pods',
        log,
        signal,
        upsert: (pod) => directory.observePod(pod),
        remove: (uid) => directory.forgetPod(uid),
      }),
    ];
    // They reject only when the signal aborts.
    await Promise.allSettled(watches.map(({ synced }) => synced));
    if (!signal.aborted) this.publisher.setKnown({ pods: true });
  }
}
