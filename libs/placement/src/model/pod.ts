import { FOREIGN_NAMES, refOf, type PodRef } from '@tender/contracts';
import { conditionOf, type Labels, type Pod } from '@tender/kube-model';
import { LRUCache } from 'lru-cache';
import { readGangRef, type GangRef } from './gang-ref.js';
import { requirementsSourceOf, readRequirements, type PodRequirements } from './pod-requirements.js';

/** All that placement keeps of a pod. */
export interface PodInfo extends PodRef {
  readonly labels: Labels;
  readonly requirements: PodRequirements;
  readonly terminating: boolean;
  /** A scheduler has marked it as a victim. */
  readonly preempted: boolean;
  /** When the kubelet took it, or Infinity if it has not yet. */
  readonly startedAt: number;
  /** A `task` ends by itself, and a `service` runs until it is deleted. A `daemon` is a DaemonSet's or a static pod. */
  readonly life: 'task' | 'service' | 'daemon';
  readonly controllerUid: string | undefined;
  readonly gang: GangRef | undefined;
  /** The offer of net room that its claim debits. */
  readonly debits?: string;
}

/** Pods that differ only in their volume claims count as one. */
export const oneOfEachKind = (pods: readonly PodInfo[]) => [
  ...new Map(pods.map((pod) => [pod.requirements.withoutPvcs ?? pod.requirements, pod])).values(),
];

/** Requirements take several times the room of their keys. */
const MAX_KEY_CHARACTERS = 1024 * 1024;

/** Turns pods into records, and gives pods that ask for the same the same requirements. */
export class PodReader {
  private readonly known = new LRUCache<string, PodRequirements>({
    maxSize: MAX_KEY_CHARACTERS,
    sizeCalculation: (_requirements, key) => key.length,
  });
  private readonly keys = new WeakMap<PodRequirements, string>();
  private lastId = 0;

  /** A pod that still asks for the same keeps the requirements of its `earlier` record, however many came between. */
  read(pod: Pod, earlier?: PodInfo): PodInfo {
    const controller = pod.metadata.ownerReferences?.find((owner) => owner.controller);
    const disruption = conditionOf(pod, 'DisruptionTarget');
    // The kubelet's own static pods are owned by their Node.
    const isDaemon = controller?.kind === 'DaemonSet' || controller?.kind === 'Node';
    const ends = pod.spec.restartPolicy === 'Never' || pod.spec.restartPolicy === 'OnFailure';
    return {
      ...refOf(pod),
      labels: pod.metadata.labels ?? {},
      requirements: this.requirementsOf(requirementsSourceOf(pod), earlier?.requirements),
      terminating: pod.metadata.deletionTimestamp !== undefined,
      preempted: disruption?.status === 'True' && disruption.reason === FOREIGN_NAMES.preemptionReason,
      startedAt: pod.status?.startTime ? Date.parse(pod.status.startTime) : Infinity,
      life: isDaemon ? 'daemon' : ends ? 'task' : 'service',
      controllerUid: controller?.uid,
      gang: readGangRef(pod),
    };
  }

  private requirementsOf(
    source: ReturnType<typeof requirementsSourceOf>,
    earlier?: PodRequirements,
  ): PodRequirements {
    const key = JSON.stringify(source);
    if (earlier && this.keys.get(earlier) === key) return earlier;
    const known = this.known.get(key);
    if (known) return known;
    const { volumes } = source;
    const withoutPvcs =
      volumes.pvcs.length > 0
        ? this.requirementsOf({ ...source, volumes: { ...volumes, pvcs: [] } })
        : undefined;
    const requirements: PodRequirements = { ...readRequirements(++this.lastId, source), withoutPvcs };
    this.known.set(key, requirements);
    this.keys.set(requirements, key);
    return requirements;
  }
}
