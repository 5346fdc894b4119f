import type { Namespace } from '@tender/kube-model';
import { Store } from '@tender/placement';

/** The namespaces that are terminating. The API server refuses Bindings there, so their pods get no room. */
export class TerminatingNamespaces {
  readonly store;
  private readonly names = new Set<string>();

  /** `onChange` runs when a namespace starts to terminate, and when it has gone. */
  constructor(onChange: (name: string) => void) {
    this.store = new Store({
      read: ({ metadata }: Namespace) => metadata.deletionTimestamp !== undefined,
      onChange: (name, terminating = false) => {
        if (terminating === this.names.has(name)) return;
        this.names[terminating ? 'add' : 'delete'](name);
        onChange(name);
      },
    });
  }

  /** Why the pod waits, if its namespace is terminating. */
  reasonFor({ namespace }: { readonly namespace: string }): string | undefined {
    return this.names.has(namespace)
      ? `The namespace ${namespace} is being deleted, so its pods are not placed.`
      : undefined;
  }
}
