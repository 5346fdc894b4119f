import type { TaskStatus } from '@tender/contracts';

export const EXIT_ON_SIGKILL = 137;

export const isFinal = (status: TaskStatus | undefined) =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** A time in a status, which Kubernetes keeps to the second. */
export const statusTime = (at: number) => new Date(at).toISOString().replace(/\.\d+/, '');
