import { z } from 'zod';
import { call } from './contract.js';
import { PodRef } from './pod-ref.js';

export const MAX_EVENTS_A_MESSAGE = 128;

const PodEvent = z.object({
  pod: PodRef,
  type: z.enum(['Normal', 'Warning']),
  reason: z.string().max(128),
  action: z.string().max(128),
  note: z.string(),
});

/** From a binder that stops to one other: Kubernetes events that it has no time to write. */
export const LEFT_EVENTS = call({
  subject: 'left-events',
  version: 1,
  message: z.object({
    /** `at` is when it happened, in milliseconds since 1970. */
    events: z.array(z.object({ event: PodEvent, at: z.int().positive() })).max(MAX_EVENTS_A_MESSAGE),
  }),
  reply: z.object({}),
  shared: true,
});
