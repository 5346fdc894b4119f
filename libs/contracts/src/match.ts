import { z } from 'zod';
import { call, topic } from './contract.js';
import { ObjectName, TraceParent, Uid } from './pod-ref.js';

export const MAX_BATCH = 256;
export const MAX_WAKE = 8192;
export const MAX_REASON_LENGTH = 2048;

export const Verdict = z.discriminatedUnion('kind', [
  /** Room is set aside. A wake follows if the claim ends with the pod still pending. */
  z.object({ kind: z.literal('claimed') }),
  z.object({
    kind: z.literal('waits'),
    message: z.string().max(MAX_REASON_LENGTH),
    /** Pods are being evicted there to make room for this one. */
    nominatedNode: ObjectName.optional(),
  }),
  /** Not tried, because enough claims are open. Ask again at once: the ledger paces its replies. */
  z.object({ kind: z.literal('deferred') }),
  /** Ask again shortly: one of the two watches is behind, or the pod's gang is in the middle of a start. */
  z.object({ kind: z.literal('unknown') }),
]);
export type Verdict = z.infer<typeof Verdict>;

export const MatchRequest = z.object({
  pods: z.array(z.object({ uid: Uid, trace: TraceParent.optional() })).max(MAX_BATCH),
});
export type MatchRequest = z.infer<typeof MatchRequest>;

/** From queue to offers: try these pods in this order. The reply has one verdict for each. */
export const MATCH = call({
  subject: 'match',
  version: 1,
  message: MatchRequest,
  reply: z.object({ verdicts: z.array(Verdict).max(MAX_BATCH) }),
});

export const Wake = z.object({
  /** `could-fit`: something changed for the better. `voided`: the claim ended and the pod is still pending. */
  cause: z.enum(['could-fit', 'voided']),
  uids: z.array(Uid).max(MAX_WAKE),
});
export type Wake = z.infer<typeof Wake>;

/** From offers to queue: ask about these pods again. */
export const WAKE = topic({ subject: 'wake', version: 1, message: Wake });

/** From offers to all: a new ledger serves. It has a new stream, and knows of no claim and no wait. */
export const RECOVERED = topic({
  subject: 'recovered',
  version: 1,
  message: z.object({ epoch: z.int().positive() }),
});
