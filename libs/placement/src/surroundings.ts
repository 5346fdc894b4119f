import type { KubeObject, Namespace, ReplicationController, Service, Workload } from '@tender/contracts';
import { readBudget } from './budgets.js';
import { Catalog } from './catalog.js';
import type { PodInfo } from './pod.js';
import { matches, selectorOf, selectorOfLabels, type Selector } from './selector.js';

export interface SurroundingsListener {
  readonly namespaces: () => void;
  readonly selectors: (selector: Selector) => void;
  readonly budgets: () => void;
}

/** The objects besides nodes, pods and storage that placement reads. */
export class Surroundings {
  readonly namespaces;
  readonly services;
  readonly replicationControllers;
  readonly replicaSets;
  readonly statefulSets;
  readonly budgets;

  constructor(listener: SurroundingsListener) {
    const selectors = <T extends KubeObject>(read: (object: T) => Selector) =>
      new Catalog({ read, onChange: (_key, selector = []) => listener.selectors(selector) });
    const ofWorkload = ({ spec }: Workload) => selectorOf(spec?.selector ?? {});
    this.namespaces = new Catalog({
      read: ({ metadata }: Namespace) => metadata.labels ?? {},
      onChange: listener.namespaces,
    });
    this.services = selectors(({ spec }: Service) => selectorOfLabels(spec?.selector));
    this.replicationControllers = selectors(({ spec }: ReplicationController) =>
      selectorOfLabels(spec?.selector),
    );
    this.replicaSets = selectors(ofWorkload);
    this.statefulSets = selectors(ofWorkload);
    this.budgets = new Catalog({ read: readBudget, onChange: listener.budgets });
  }

  selectors(): Selector[] {
    const { services, replicationControllers, replicaSets, statefulSets } = this;
    return [services, replicationControllers, replicaSets, statefulSets].flatMap((kind) => kind.all());
  }

  /** What a pod without spread constraints is spread from: the pods that share its Services and its owner. */
  peersOf({ namespace, labels, demand: { owner } }: PodInfo): Selector {
    const owners: Record<string, Pick<typeof this.replicaSets, 'get'> | undefined> = {
      'v1 ReplicationController': this.replicationControllers,
      'apps/v1 ReplicaSet': this.replicaSets,
      'apps/v1 StatefulSet': this.statefulSets,
    };
    const ofOwner = owner && owners[`${owner.apiVersion} ${owner.kind}`]?.get(`${namespace}/${owner.name}`);
    return [
      ...this.services.in(namespace).filter((selector) => matches(selector, labels)),
      ofOwner ?? [],
    ].flat();
  }
}
