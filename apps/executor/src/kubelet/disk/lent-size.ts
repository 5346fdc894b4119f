import type { Loan } from '@tender/contracts';
import { formatAmount, type PodSpec } from '@tender/kube-model';
import { peakRequestOf } from '../../pods/containers.js';

export const MIB = 2 ** 20;
export const DISK = 'ephemeral-storage';
export const DEFAULT_DISK_BYTES = 10 * 2 ** 30;
const LEAST_DISK_BYTES = 64 * MIB;

export const formatBytes = (bytes: number) => formatAmount(DISK, BigInt(bytes));

const wholeMebibytes = (bytes: number) => Math.max(Math.floor(bytes / MIB), 0) * MIB;

export const lentBytesOf = ({ resources }: Loan) => resources[DISK] ?? DEFAULT_DISK_BYTES;

/** Mesos may grant more than the executor's disk holds. */
export function checkDiskRequest(spec: PodSpec, loan: Loan): void {
  const [requested, lent] = [peakRequestOf(spec, DISK), lentBytesOf(loan)];
  if (requested > lent)
    throw new Error(
      `the pod needs ${formatBytes(requested)} ${DISK}, and the host's --disk is ${formatBytes(lent)}`,
    );
}

export interface DiskFacts {
  /** On the lender's disk, counting as free what an earlier loan in this folder holds. */
  readonly freeBytes: number;
  /** The size of the filesystem that a running loan in this folder has. */
  readonly mountedBytes?: number;
  /** Pods may be running from an earlier start. */
  readonly isTakeOver: boolean;
}

/** How much disk to lend. The amount is valid only without a problem. */
export function chooseDiskSize(
  wanted: number | undefined,
  minFreeBytes: number,
  { freeBytes, mountedBytes, isTakeOver }: DiskFacts,
): { bytes: number; problem?: string } {
  if (mountedBytes !== undefined) return { bytes: mountedBytes };
  const spare = wholeMebibytes(freeBytes - minFreeBytes);
  // Half, because the space is taken at once: with all of it, the next file would pause the host.
  const bytes = wanted ?? Math.max(Math.min(DEFAULT_DISK_BYTES, wholeMebibytes(spare / 2)), LEAST_DISK_BYTES);
  // Running pods need an executor, however full the disk has become.
  if (bytes <= spare || isTakeOver) return { bytes };
  const what = wanted ? `--disk ${formatBytes(bytes)}` : `the least disk to lend, ${formatBytes(bytes)},`;
  return {
    bytes,
    problem:
      `${what} is more than the ${formatBytes(spare)} that is free above --min-free-disk ` +
      `(${formatBytes(minFreeBytes)}): free some, or use a --data-dir on another disk`,
  };
}
