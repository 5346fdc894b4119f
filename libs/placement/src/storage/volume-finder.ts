import type { VolumeStep } from '@tender/contracts';
import { matches } from '@tender/kube-model';
import type { NodeInfo } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import { ByReach } from './by-reach.js';
import { reaches, type PvcInfo, type VolumeInfo } from './records.js';
import type { Storage } from './storage.js';

const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

export type Obstacle = 'selected-elsewhere' | 'no-volume' | 'topology' | 'capacity';
export type Finding =
  { readonly steps: VolumeStep[] } | { readonly claim: PvcInfo; readonly obstacle: Obstacle };

const bySize = (a: { bytes: bigint; name: string }, b: { bytes: bigint; name: string }) =>
  Number(a.bytes - b.bytes) || a.name.localeCompare(b.name);

/** Finds volumes, node by node, for the claims of a pod that wait for their first consumer. */
export class VolumeFinder {
  private readonly wants;

  constructor(
    pod: PodInfo,
    private readonly storage: Storage,
  ) {
    const unbound = pod.requirements.volumes.pvcs
      .flatMap(({ key }) => storage.pvcs.get(key) ?? [])
      .filter(({ bound }) => !bound);
    // kube-scheduler's order: those that have their node, then the smallest, and otherwise as the pod lists them.
    // It decides which claim gets a volume that suits two, and which obstacle is reported.
    const rankOf = (claim: PvcInfo) => (storage.selectedNodeOf(claim) === undefined ? claim.bytes : -1n);
    unbound.sort((a, b) => Number(rankOf(a) - rankOf(b)));
    this.wants = unbound.map((claim) => ({
      claim,
      selectedNode: storage.selectedNodeOf(claim),
      volumes: new ByReach(this.candidatesFor(claim).sort(bySize)),
      capacities: new ByReach(
        storage.capacities.in(claim.className).filter(({ bytes }) => bytes >= claim.bytes),
      ),
    }));
  }

  find(node: NodeInfo): Finding {
    const elsewhere = this.wants.find(({ selectedNode = node.name }) => selectedNode !== node.name);
    if (elsewhere) return { claim: elsewhere.claim, obstacle: 'selected-elsewhere' };
    const steps: VolumeStep[] = [];
    for (const { claim, selectedNode, volumes, capacities } of this.wants) {
      const unused = (volume: VolumeInfo) => !steps.some((step) => step.volume === volume.name);
      const [volume] = selectedNode === undefined ? volumes.firsts(node.labels, unused).sort(bySize) : [];
      const obstacle = volume
        ? undefined
        : this.provisioningObstacle(claim, node, capacities.firsts(node.labels).length > 0);
      if (obstacle) return { claim, obstacle };
      steps.push({ claim: claim.name, claimUid: claim.uid, volume: volume?.name });
    }
    return { steps };
  }

  private candidatesFor(claim: PvcInfo): VolumeInfo[] {
    const { storage } = this;
    const suitable = storage.volumes
      .in(claim.className)
      .filter((volume) => volume.bytes >= claim.bytes && !volume.terminating)
      .filter(
        (volume) =>
          volume.volumeMode === claim.volumeMode && volume.attributesClass === claim.attributesClass,
      );
    const promised = suitable.find((volume) => {
      const ref = storage.claimRefOf(volume);
      return ref?.key === claim.key && (!ref.uid || ref.uid === claim.uid);
    });
    if (promised) return [promised];
    return suitable
      .filter(
        (volume) => volume.available && !storage.claimRefOf(volume) && matches(claim.selector, volume.labels),
      )
      .filter((volume) => claim.accessModes.every((mode) => volume.accessModes.includes(mode)));
  }

  private provisioningObstacle(claim: PvcInfo, node: NodeInfo, hasCapacity: boolean): Obstacle | undefined {
    const storageClass = this.storage.classes.get(claim.className);
    if (!storageClass || storageClass.provisioner === NO_PROVISIONER) return 'no-volume';
    if (!reaches(storageClass, node.labels)) return 'topology';
    const reportsCapacity = this.storage.drivers.get(storageClass.provisioner)?.reportsCapacity;
    return reportsCapacity && !hasCapacity ? 'capacity' : undefined;
  }
}
