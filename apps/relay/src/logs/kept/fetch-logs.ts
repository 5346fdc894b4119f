import { msSince, now, sleep } from '@tender/async';
import { LOG_WINDOW, type LogOptions, type TaskReport } from '@tender/contracts';
import { containersOf, type Pod } from '@tender/kube-model';
import { paceOf, type LogSource, type LogStreams } from '../log-streams.js';

import { MAX_CONTAINER_BYTES, type ContainerLog } from './log-secret.js';
import { cutTo, recordsIn } from './log-text.js';

/** A kubelet rotates a log file at 10 MiB, so only a host that lies sends this much. */
const MAX_SENT_BYTES = 32 * 1024 * 1024;
const MAX_FETCH_MS = 120_000;
/** Leaves room in a host's message rate for its reports, and for the logs that users follow. */
const PACE_FACTOR = 1.5;

/** How much of each log one round takes, and of how many pods at a time. */
export interface Round {
  readonly lines: number;
  readonly containerBytes: number;
  readonly podBytes: number;
  readonly atOnceAHost: number;
  readonly atOnceInAll: number;
}

/** A host that is being taken back has seconds, so the ends of all its logs come before the rest of any. */
export const ROUNDS = {
  draft: { lines: 500, containerBytes: 128 * 1024, podBytes: 512 * 1024, atOnceAHost: 8, atOnceInAll: 64 },
  whole: {
    lines: 20_000,
    containerBytes: MAX_CONTAINER_BYTES,
    podBytes: 4 * MAX_CONTAINER_BYTES,
    atOnceAHost: 2,
    atOnceInAll: 12,
  },
} satisfies Record<string, Round>;

/** The end of each log of a task that has ended. It rejects if the host does not answer. */
export async function fetchLogs(
  streams: Pick<LogStreams, 'carry'>,
  { node, pod, task }: { node: string; pod: Pod; task: TaskReport },
  round: Round,
  signal: AbortSignal,
): Promise<ContainerLog[]> {
  const { initContainerStatuses = [], containerStatuses = [] } = task.status ?? {};
  const restarted = [...initContainerStatuses, ...containerStatuses].filter((one) => one.restartCount > 0);
  const runs = containersOf(pod.spec).flatMap(({ name: container }) => [
    { container, previous: false },
    ...(restarted.some(({ name }) => name === container) ? [{ container, previous: true }] : []),
  ]);
  const maxBytes = Math.min(round.containerBytes, Math.floor(round.podBytes / runs.length));
  const logs: ContainerLog[] = [];
  for (const run of runs) {
    // One more than is kept, to learn whether there are more.
    const options: LogOptions = { ...run, timestamps: true, tailLines: round.lines + 1 };
    const startedAt = now();
    const { paceMs, ...log } = await fetchEnd(streams, { node, taskId: task.id, options }, maxBytes);
    logs.push({ ...run, ...log, lacksStart: log.lacksStart || recordsIn(log.text) > round.lines });
    // A stream that ends within its first window is never held back by `LogStreams`.
    const restMs =
      Math.min(paceMs, paceOf(LOG_WINDOW, round.containerBytes)) * PACE_FACTOR * round.atOnceAHost;
    await sleep(restMs - msSince(startedAt), signal);
  }
  return logs;
}

type Fetched = Omit<ContainerLog, 'container' | 'previous'> & { readonly paceMs: number };

function fetchEnd(streams: Pick<LogStreams, 'carry'>, source: LogSource, maxBytes: number): Promise<Fetched> {
  return new Promise((resolve, reject) => {
    const startedAt = now();
    let pieces: Buffer[] = [];
    let heldBytes = 0;
    let sentBytes = 0;
    let chunks = 0;
    const held = () => cutTo({ text: Buffer.concat(pieces), lacksStart: false, lacksEnd: false }, maxBytes);
    const finish = (fields?: Partial<Fetched>) =>
      resolve({
        ...held(),
        lacksStart: sentBytes > maxBytes,
        paceMs: paceOf(chunks + 1, sentBytes),
        ...fields,
      });
    const cancel = streams.carry(source, {
      write(data, taken) {
        chunks++;
        pieces.push(data);
        sentBytes += data.length;
        heldBytes += data.length;
        if (heldBytes > 2 * maxBytes) {
          pieces = [Buffer.concat(pieces).subarray(-maxBytes - 1)];
          heldBytes = maxBytes + 1;
        }
        if (sentBytes < MAX_SENT_BYTES && msSince(startedAt) < MAX_FETCH_MS) return taken();
        cancel();
        finish({ lacksEnd: true });
      },
      end: () => finish(),
      fail: (refusal) =>
        // A 400 before any chunk is the host's own answer, and asking again would get the same.
        refusal.code === 400 && chunks === 0 ? finish({ error: refusal.message }) : reject(refusal),
    });
  });
}
