import { ignoring, isNamespaceTerminating, path, type KubeClient } from '@tender/kube';
import type { KubeObject } from '@tender/kube-model';
import { checkFormat, type ManagedObject } from '../plan/managed-object.js';
import type { Telemetry } from '../telemetry.js';
import type { Kind } from './kinds.js';
import type { WriteThroughCache } from './write-through-cache.js';

/** Writes objects of one kind, and records each result in the cache. */
export class ObjectWriter<Item extends ManagedObject> {
  constructor(
    private readonly kind: Kind<Item>,
    private readonly cache: WriteThroughCache<Item>,
    private readonly kube: KubeClient,
    private readonly telemetry: Telemetry,
    private readonly signal: AbortSignal,
  ) {}

  /** Creates the object, or replaces `earlier`. */
  async write(object: { metadata: { namespace: string } }, earlier: Item | undefined): Promise<void> {
    const { kind, kube, signal } = this;
    if (earlier) checkFormat(kind.resource, earlier);
    const options = { signal, metadataOnly: true };
    const request = earlier
      ? kube.replace<KubeObject>(this.pathOf(earlier), object, options)
      : kube.create<KubeObject>(this.collectionIn(object.metadata.namespace), object, options);
    try {
      const { metadata } = await this.telemetry.count(kind.resource, earlier ? 'update' : 'create', request);
      this.cache.wrote(kind.read({ ...object, metadata }));
    } catch (error) {
      // The namespace is terminating, so the Service will be deleted too.
      if (!isNamespaceTerminating(error)) throw error;
    }
  }

  /** Deletes only the cached version, since someone may have taken the object over. */
  async delete(item: Item): Promise<void> {
    checkFormat(this.kind.resource, item);
    const preconditions = { uid: item.uid, resourceVersion: item.version };
    const request = this.kube.delete(this.pathOf(item), { preconditions }, { signal: this.signal });
    await this.telemetry.count(this.kind.resource, 'delete', request.catch(ignoring(404)));
    this.cache.removed(item.uid);
  }

  async fetch(name: { namespace: string; name: string }): Promise<Item | undefined> {
    const object = await this.kube
      .get<KubeObject>(this.pathOf(name), { signal: this.signal })
      .catch(ignoring(404));
    return object && this.kind.read(object);
  }

  private collectionIn(namespace: string): string {
    return this.kind.group + path`/namespaces/${namespace}/${this.kind.resource}`;
  }

  private pathOf({ namespace, name }: { namespace: string; name: string }): string {
    return this.collectionIn(namespace) + path`/${name}`;
  }
}
