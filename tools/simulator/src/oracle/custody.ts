import type { Pod } from '@tender/kube-model';
import type { World } from '../world.js';
import { isOver, type Tenant } from './rules.js';

/** Checks that one lent host's pods are lost, stopped or started again only because of the host itself. */
export class Custody {
  private readonly started = new Set<string>();
  /** Pods that were pending or bound here when the host lost its tasks. */
  private readonly excused = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly host: string,
    private readonly isTakenBack: () => boolean,
  ) {
    world.store.listeners.add(({ kind, before, after }) => {
      if (kind === 'pods' && after && isOver(after as Pod) && !isOver(before as Pod))
        this.checkEnd(after as Pod);
    });
  }

  /** The host has lost power or is being taken back. */
  excuseAll(): void {
    for (const { metadata } of this.world.store.list('pods')) this.excused.add(metadata.uid);
  }

  checkStart({ metadata: { uid, name } }: Tenant): void {
    if (this.started.has(uid) && !this.excused.has(uid))
      this.world.sim.fail('custody', `${this.host} started ${name} a second time`);
    this.started.add(uid);
  }

  checkStop(uid: string): void {
    const pod = this.world.store.list('pods').find(({ metadata }) => metadata.uid === uid);
    if (pod && !isOver(pod) && !pod.metadata.deletionTimestamp && !this.isExcused(uid))
      this.world.sim.fail('custody', `${this.host} stopped ${pod.metadata.name}, which should run`);
  }

  /** `HostLost` is left out: how long a host has been silent is for the relay to say. */
  private checkEnd({ metadata, spec, status }: Pod): void {
    if (spec.nodeName !== this.host || status?.reason === 'HostLost') return;
    if (!metadata.deletionTimestamp && !this.isExcused(metadata.uid))
      this.world.sim.fail(
        'custody',
        `${metadata.name} failed on ${this.host}, which is well: ${status?.message}`,
      );
  }

  private isExcused(uid: string): boolean {
    return this.excused.has(uid) || this.isTakenBack();
  }
}
