import { isDeepStrictEqual } from 'node:util';
import { matches, type Node, type Pod, type Service } from '@tender/kube-model';
import { Store } from '@tender/placement';
import { SetMap } from '../set-map.js';
import { backendOf, type Backend } from './backend.js';
import { readNode, readPod, type NodeRecord, type PodRecord } from './pod-record.js';
import { SelectorIndex } from './selector-index.js';
import { keyOf, readService, type ServiceRecord } from './service-record.js';

export interface ServiceEntry {
  readonly key: string;
  readonly service: ServiceRecord;
  /** By pod UID. */
  readonly backends: Map<string, Backend>;
  version: string;
  /** Its current `status.loadBalancer.ingress`. */
  ingress: readonly object[];
}

/** Indexes the backends of each Service. It calls `changed` with the key of each affected Service. */
export class BackendIndex {
  private readonly entries = new Map<string, ServiceEntry>();
  private readonly entriesByUid = new Map<string, ServiceEntry>();
  private readonly selectors = new SelectorIndex<ServiceEntry>();
  private readonly pods = new Map<string, PodRecord>();
  private readonly podsByNamespace = new SetMap<PodRecord>();
  private readonly podsByNode = new SetMap<PodRecord>();
  private nodes = this.newNodeStore();

  constructor(
    private readonly replacesStock: boolean,
    private readonly changed: (key: string) => void,
  ) {}

  /** The number of Services whose selectors Tender evaluates. */
  get selecting(): number {
    return this.selectors.size;
  }

  get podCount(): number {
    return this.pods.size;
  }

  get(key: string): ServiceEntry | undefined {
    return this.entries.get(key);
  }

  observeService(object: Service): void {
    const service = readService(object, this.replacesStock);
    const earlier = this.entries.get(keyOf(service));
    const entry = earlier && isDeepStrictEqual(earlier.service, service) ? earlier : this.addService(service);
    entry.version = object.metadata.resourceVersion;
    entry.ingress = object.status?.loadBalancer?.ingress ?? [];
    this.changed(entry.key);
  }

  forgetService(uid: string): void {
    const entry = this.entriesByUid.get(uid);
    if (!entry) return;
    this.remove(entry);
    this.changed(entry.key);
  }

  observePod(object: Pod): void {
    const earlier = this.pods.get(object.metadata.uid);
    const pod = readPod(object, earlier);
    if (!isDeepStrictEqual(earlier, pod)) this.replacePod(earlier, pod);
  }

  forgetPod(uid: string): void {
    this.replacePod(this.pods.get(uid), undefined);
  }

  observeNode(object: Node): void {
    this.nodes.observe(object);
  }

  forgetNode(uid: string): void {
    this.nodes.forget(uid);
  }

  forgetPodsAndNodes(): void {
    for (const uid of this.pods.keys()) this.forgetPod(uid);
    this.nodes = this.newNodeStore();
  }

  private newNodeStore(): Store<Node, NodeRecord> {
    return new Store({ read: readNode, onChange: (name) => this.updatePodsOn(name) });
  }

  private addService(service: ServiceRecord): ServiceEntry {
    const entry: ServiceEntry = {
      key: keyOf(service),
      service,
      backends: new Map(),
      version: '',
      ingress: [],
    };
    const earlier = this.entries.get(entry.key);
    if (earlier) this.remove(earlier);
    this.entries.set(entry.key, entry);
    this.entriesByUid.set(service.uid, entry);
    if (!service.selector) return entry;
    this.selectors.add(entry, service.namespace, service.selector);
    for (const pod of this.podsByNamespace.get(service.namespace))
      if (matches(service.selector, pod.labels)) this.updateBackend(entry, pod);
    return entry;
  }

  private remove(entry: ServiceEntry): void {
    this.entries.delete(entry.key);
    this.entriesByUid.delete(entry.service.uid);
    this.selectors.delete(entry);
  }

  private replacePod(earlier: PodRecord | undefined, pod: PodRecord | undefined): void {
    const selecting = new Set(pod && this.selectors.matching(pod));
    if (earlier) {
      this.pods.delete(earlier.uid);
      this.podsByNamespace.delete(earlier.namespace, earlier);
      this.podsByNode.delete(earlier.nodeName ?? '', earlier);
      for (const entry of this.selectors.matching(earlier))
        if (!selecting.has(entry) && entry.backends.delete(earlier.uid)) this.changed(entry.key);
    }
    if (!pod) return;
    this.pods.set(pod.uid, pod);
    this.podsByNamespace.add(pod.namespace, pod);
    this.podsByNode.add(pod.nodeName ?? '', pod);
    for (const entry of selecting) if (this.updateBackend(entry, pod)) this.changed(entry.key);
  }

  private updatePodsOn(nodeName: string): void {
    for (const pod of this.podsByNode.get(nodeName))
      for (const entry of this.selectors.matching(pod))
        if (this.updateBackend(entry, pod)) this.changed(entry.key);
  }

  /** Returns whether the backend changed. */
  private updateBackend({ service, backends }: ServiceEntry, pod: PodRecord): boolean {
    const backend = backendOf(service, pod, this.nodes.get(pod.nodeName ?? ''));
    if (isDeepStrictEqual(backends.get(pod.uid), backend)) return false;
    backends.set(pod.uid, backend);
    return true;
  }
}
