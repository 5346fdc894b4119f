import { z } from 'zod';
import { topic } from '../contract.js';
import { ObjectName } from '../pod-ref.js';
import { TaskId } from './task-record.js';

export const LOG_CHUNK_BYTES = 64 * 1024;
/** The host sends at most this many chunks beyond those that the relay has passed on. */
export const LOG_WINDOW = 8;
/** The relay repeats its demand this often. A stream that misses three is closed. */
export const LOG_DEMAND_INTERVAL_MS = 2000;

/** As the kubelet takes them. */
export const LogOptions = z.object({
  container: ObjectName,
  follow: z.boolean().optional(),
  previous: z.boolean().optional(),
  timestamps: z.boolean().optional(),
  sinceSeconds: z.int().positive().optional(),
  sinceTime: z.iso.datetime({ offset: true }).optional(),
  tailLines: z.int().nonnegative().optional(),
  limitBytes: z.int().positive().optional(),
});
export type LogOptions = z.infer<typeof LogOptions>;

const StreamId = z.uuid();

/** From relay to host. `received` counts chunks; only a demand with none opens a stream. */
export const LOG_DEMAND = topic({
  subject: 'down.logs',
  version: 1,
  message: z.object({
    stream: StreamId,
    task: TaskId,
    options: LogOptions,
    received: z.int().nonnegative(),
    cancel: z.boolean().optional(),
  }),
});

/** From host to relay. The first, which may be empty, says that the stream is open. A gap ends the stream. */
export const LOG_CHUNK = topic({
  subject: 'up.logs',
  version: 1,
  message: z.object({
    stream: StreamId,
    index: z.int().nonnegative(),
    data: z.base64().max(2 * LOG_CHUNK_BYTES),
    last: z.boolean().optional(),
    error: z.string().max(1024).optional(),
  }),
});
