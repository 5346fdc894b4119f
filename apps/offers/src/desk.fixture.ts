import { stored } from '@tender/harness';
import { Decider } from './decider.js';
import { Ledger } from './ledger.js';

const DEFAULTS = {
  schedulerName: 'tender',
  policy: { pool: [], profile: 'spread' },
  strictBudgets: false,
  claimTimeout: 30_000,
  volumeTimeout: 600_000,
  gangWait: 300_000,
  gangTimeout: 120_000,
};

/** A ledger on a fake clock, with the test in the place of the watches, the queue and the binder. */
export class Desk {
  now = 1000;
  objects = new Map();
  evicted = [];

  constructor(manifests = [], options = {}) {
    this.ledger = new Ledger({ ...DEFAULTS, ...options });
    this.decider = new Decider(this.ledger);
    this.put(...manifests);
  }

  put(...manifests) {
    for (const manifest of manifests) {
      const object = stored(manifest);
      // A CSINode has the name of its Node.
      this.objects.set(object.metadata.name + (object.kind === 'CSINode' ? '.csi' : ''), object);
      if (object.kind === 'Pod') this.ledger.observePod(object, this.now);
      else this.store(object.kind).observe(object);
    }
  }

  edit(name, { metadata, spec, status } = {}) {
    const old = this.objects.get(name);
    this.put({
      ...old,
      metadata: { ...old.metadata, ...metadata },
      spec: { ...old.spec, ...spec },
      status: { ...old.status, ...status },
    });
  }

  delete(...names) {
    for (const name of names) {
      const { kind, metadata } = this.objects.get(name);
      this.objects.delete(name);
      if (kind === 'Pod') this.ledger.forgetPod(name, this.now);
      else this.store(kind).forget(metadata.uid);
    }
  }

  decide(uid) {
    const decision = this.decider.match({ uid }, this.now);
    this.evicted.push(...(decision.evictions ?? []).map(({ victim }) => victim.name));
    return decision;
  }

  /** The node of the pod's claim, or its reason for waiting, or the kind of any other verdict. */
  ask(uid) {
    const { verdict } = this.decide(uid);
    return this.claimOf(uid) ?? verdict.message ?? verdict.kind;
  }

  claimOf(uid) {
    return this.ledger.pending.get(uid)?.claim?.node;
  }

  bind(...names) {
    for (const name of names) this.edit(name, { spec: { nodeName: this.claimOf(name) } });
  }

  pass(ms) {
    this.now += ms;
    this.ledger.tick(this.now);
  }

  woken() {
    return this.ledger.wakes.take({ review: true }, this.now).flatMap(({ uids }) => uids);
  }

  store(kind) {
    const { nodes, gangs, cluster } = this.ledger;
    const { storage, objects } = cluster;
    return {
      Node: nodes,
      PodGroup: gangs.podGroups,
      Namespace: this.ledger.namespaces,
      Service: objects.services,
      PodDisruptionBudget: objects.budgets,
      PersistentVolumeClaim: storage.pvcs,
      PersistentVolume: storage.volumes,
      StorageClass: storage.classes,
      CSINode: storage.csiNodes,
    }[kind];
  }
}
