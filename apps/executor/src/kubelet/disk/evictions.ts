// Which pod is evicted for its use of the disk, in the kubelet's words. Pure.
import { containersOf, type PodSpec } from '@tender/kube-model';
import { amountIn, stagesOf, sum } from '../../pods/containers.js';
import type { Eviction } from '../../runtime.js';
import { DISK, formatBytes } from './lent-size.js';

/** The disk is nearly full with less than this share of its bytes or inodes free. */
const THRESHOLD = 0.05;

export type Unit = 'bytes' | 'inodes';

export interface Space extends Readonly<Record<Unit, { readonly total: number; readonly free: number }>> {
  readonly usedBytes: number;
}

/** In bytes. The maps are by name. */
export interface DiskLimits {
  readonly emptyDirs: ReadonlyMap<string, number>;
  readonly pod: number | undefined;
  readonly containers: ReadonlyMap<string, number>;
}

export interface PodUsage {
  readonly emptyDirs: ReadonlyMap<string, number>;
  /** What the current run of each has written, and its logs. */
  readonly containers: ReadonlyMap<string, number>;
  /** Its /etc/hosts, termination logs and the like. */
  readonly other: number;
  /** What containers that have exited left behind. It counts against no limit. */
  readonly exited: number;
}

export const totalOf = ({ emptyDirs, containers, other, exited }: PodUsage) =>
  sum([...emptyDirs.values(), ...containers.values(), other, exited]);

/** An emptyDir in memory is not among them: it is a tmpfs of its size. */
export function limitsOf(spec: PodSpec): DiskLimits {
  const positive = (entries: (readonly [string, number | undefined])[]) =>
    new Map(entries.flatMap(([name, bytes]) => (bytes ? [[name, bytes] as const] : [])));
  const containers = positive(
    containersOf(spec).map((it) => [it.name, amountIn(it.resources?.limits, DISK)]),
  );
  const emptyDirs = positive(
    (spec.volumes ?? []).map(({ name, emptyDir: { medium, sizeLimit } = {} }) => [
      name,
      sizeLimit && !medium ? amountIn({ [DISK]: sizeLimit }, DISK) : undefined,
    ]),
  );
  const stages = stagesOf(spec).map((stage) => sum(stage.map(({ name }) => containers.get(name) ?? 0)));
  return { emptyDirs, pod: Math.max(...stages) || undefined, containers };
}

/** A pod that breaks its own limit is not disrupted: its replacement would do the same. */
export function checkLimits(limits: DiskLimits, usage: PodUsage): Eviction | undefined {
  const evict = (message: string) => ({ message, disrupted: false });
  for (const [name, limit] of limits.emptyDirs)
    if ((usage.emptyDirs.get(name) ?? 0) > limit)
      return evict(`Usage of EmptyDir volume "${name}" exceeds the limit "${formatBytes(limit)}".`);
  if (limits.pod && totalOf(usage) - usage.exited > limits.pod)
    return evict(
      `Pod ephemeral local storage usage exceeds the total limit of containers ${formatBytes(limits.pod)}.`,
    );
  for (const [name, limit] of limits.containers)
    if ((usage.containers.get(name) ?? 0) > limit)
      return evict(`Container ${name} exceeded its local ephemeral storage limit "${formatBytes(limit)}".`);
  return undefined;
}

export interface Shortage {
  readonly unit: Unit;
  /** How much has to be freed. */
  readonly amount: number;
  readonly total: number;
}

export function shortageOf(space: Space): Shortage | undefined {
  return (['bytes', 'inodes'] as const)
    .map((unit) => ({
      unit,
      total: space[unit].total,
      amount: space[unit].total * THRESHOLD - space[unit].free,
    }))
    .find(({ amount }) => amount > 0);
}

export interface Candidate {
  readonly uid: string;
  /** In the unit of the shortage. */
  readonly used: number;
  readonly requestBytes: number;
}

/** The pod that is furthest above its request. Nobody requests inodes. */
export function chooseVictim(
  { unit, total }: Shortage,
  candidates: readonly Candidate[],
): { uid: string; excess: number; eviction: Eviction } | undefined {
  const excessOf = ({ used, requestBytes }: Candidate) => used - (unit === 'bytes' ? requestBytes : 0);
  const [victim] = candidates.toSorted((a, b) => excessOf(b) - excessOf(a));
  if (!victim) return undefined;
  const { uid, used, requestBytes } = victim;
  const message =
    unit === 'bytes'
      ? `The node was low on resource: ${DISK}. The host lends ${formatBytes(total)} (--disk). ` +
        `The pod was using ${Math.ceil(used / 1024)}Ki, request is ${formatBytes(requestBytes)}.`
      : `The node was low on resource: inodes. The host's --disk has ${total}. The pod was using ${used}.`;
  return { uid, excess: excessOf(victim), eviction: { message, disrupted: true } };
}
