import type { Namespace } from '@tender/kube-model';
import { Store, type PodInfo } from '@tender/placement';

/** The namespaces that are terminating. The API server refuses Bindings there, so their pods get no room. */
export class ClosedNamespaces {
  readonly catalog;
  private readonly names = new Set<string>();

  /** `onChange` runs when a namespace closes, and when a closed one goes. */
  constructor(onChange: (name: string) => void) {
    this.catalog = new Store({
      read: ({ metadata }: Namespace) => metadata.deletionTimestamp !== undefined,
      onChange: (name, closed = false) => {
        if (closed === this.names.has(name)) return;
        this.names[closed ? 'add' : 'delete'](name);
        onChange(name);
      },
    });
  }

  /** Why the pod waits, if its namespace is closed. */
  reasonFor({ namespace }: PodInfo): string | undefined {
    return this.names.has(namespace)
      ? `The namespace ${namespace} is being deleted, so its pods are not placed.`
      : undefined;
  }
}
