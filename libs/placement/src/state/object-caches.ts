import {
  matches,
  selectorOf,
  selectorOfLabels,
  type KubeObject,
  type Namespace,
  type ReplicationController,
  type Selector,
  type Service,
  type Workload,
} from '@tender/kube-model';
import type { PodInfo } from '../model/pod.js';
import { readBudget, type Budget } from '../preemption/budgets.js';
import { hintFor, LabelIndex, labelTag } from './label-index.js';
import { keyOf, Store } from './store.js';

export interface ObjectCachesListener {
  readonly namespaces: () => void;
  readonly selectors: (selector: Selector) => void;
  readonly budgets: (budget: Budget | undefined, before: Budget | undefined) => void;
}

/** The objects besides nodes, pods and storage that placement reads. */
export class ObjectCaches {
  readonly namespaces;
  readonly services;
  readonly replicationControllers;
  readonly replicaSets;
  readonly statefulSets;
  readonly budgets;
  private readonly serviceIndex = new LabelIndex<Selector>();

  constructor(listener: ObjectCachesListener) {
    const selectors = <T extends KubeObject>(read: (object: T) => Selector) =>
      new Store({ read, onChange: (_key, selector = []) => listener.selectors(selector) });
    const ofWorkload = ({ spec }: Workload) => selectorOf(spec?.selector ?? {});
    this.namespaces = new Store({
      read: ({ metadata }: Namespace) => metadata.labels ?? {},
      onChange: listener.namespaces,
    });
    this.services = new Store({
      read: ({ spec }: Service) => selectorOfLabels(spec?.selector),
      onChange: (key, selector, before) => {
        const namespace = key.slice(0, key.indexOf('/'));
        const hintOf = (of: Selector) => ({
          tags: hintFor(of)?.tags.map((tag) => keyOf(namespace, tag)) ?? [],
        });
        if (before) this.serviceIndex.delete(before, hintOf(before));
        if (selector) this.serviceIndex.add(selector, hintOf(selector));
        listener.selectors(selector ?? []);
      },
    });
    this.replicationControllers = selectors(({ spec }: ReplicationController) =>
      selectorOfLabels(spec?.selector),
    );
    this.replicaSets = selectors(ofWorkload);
    this.statefulSets = selectors(ofWorkload);
    this.budgets = new Store({
      read: readBudget,
      onChange: (_key, budget, before) => listener.budgets(budget, before),
    });
  }

  selectors(): Selector[] {
    const { services, replicationControllers, replicaSets, statefulSets } = this;
    return [services, replicationControllers, replicaSets, statefulSets].flatMap((kind) => kind.all());
  }

  /** What a pod without spread constraints is spread from: the pods that share its Services and its owner. */
  peersOf({ namespace, labels, requirements: { owner } }: PodInfo): Selector {
    const owners: Record<string, Pick<typeof this.replicaSets, 'get'> | undefined> = {
      'v1 ReplicationController': this.replicationControllers,
      'apps/v1 ReplicaSet': this.replicaSets,
      'apps/v1 StatefulSet': this.statefulSets,
    };
    const ofOwner = owner && owners[`${owner.apiVersion} ${owner.kind}`]?.get(`${namespace}/${owner.name}`);
    const tags = Object.entries(labels).map(([key, value]) => keyOf(namespace, labelTag(key, value)));
    return [
      ...this.serviceIndex.find(tags).filter((selector) => matches(selector, labels)),
      ofOwner ?? [],
    ].flat();
  }
}
