import type { VolumeStep } from '@tender/contracts';
import type { CsiDriver, VolumeAttachment } from '@tender/kube-model';
import type { PodInfo } from '../model/pod.js';
import { Groups } from '../state/collections.js';
import { keyOf, Store } from '../state/store.js';
import {
  readCapacity,
  readPvc,
  readCsiNode,
  readStorageClass,
  readVolume,
  type PvcInfo,
  type VolumeInfo,
} from './records.js';

/** The cluster's storage objects, and what open claims have set aside of them. */
export class Storage {
  readonly pvcs;
  readonly volumes;
  readonly classes;
  readonly capacities;
  readonly drivers;
  readonly csiNodes;
  readonly attachments;
  /** By claim key: the placed pods that use it. */
  readonly users = new Groups<PodInfo>();
  // Pods may share a volume claim, so each of these can be held by several.
  private readonly takenVolumes = new Groups<{ key: string; uid: string }>();
  private readonly chosenNodes = new Groups<string>();

  constructor(onChange: () => void) {
    this.pvcs = new Store({ read: readPvc, onChange });
    this.volumes = new Store({ read: readVolume, groupOf: ({ className }) => className, onChange });
    this.classes = new Store({ read: readStorageClass, onChange });
    this.capacities = new Store({ read: readCapacity, groupOf: ({ className }) => className, onChange });
    this.drivers = new Store({
      read: ({ spec }: CsiDriver) => ({ reportsCapacity: !!spec.storageCapacity }),
      onChange,
    });
    this.csiNodes = new Store({ read: readCsiNode, onChange });
    this.attachments = new Store({
      read: ({ spec }: VolumeAttachment) => ({
        node: spec.nodeName,
        volume: spec.source.persistentVolumeName,
      }),
      groupOf: ({ node }) => node,
      onChange,
    });
  }

  /** The claim that has the volume, or will once a binder has written it. */
  claimRefOf(volume: VolumeInfo): VolumeInfo['claimRef'] {
    return volume.claimRef ?? this.takenVolumes.first(volume.name);
  }

  selectedNodeOf(claim: PvcInfo): string | undefined {
    return claim.selectedNode ?? this.chosenNodes.first(claim.uid);
  }

  reserve(pod: PodInfo, node: string, steps: readonly VolumeStep[]): void {
    for (const { claim, claimUid, volume } of steps) {
      if (volume) this.takenVolumes.set(volume, pod.uid, { key: keyOf(pod.namespace, claim), uid: claimUid });
      else this.chosenNodes.set(claimUid, pod.uid, node);
    }
  }

  release(pod: PodInfo, steps: readonly VolumeStep[]): void {
    for (const { claimUid, volume } of steps) {
      if (volume) this.takenVolumes.delete(volume, pod.uid);
      else this.chosenNodes.delete(claimUid, pod.uid);
    }
  }
}
