import { z } from 'zod';
import { topic } from './contract.js';
import { ObjectName, PodRef, TraceParent } from './pod-ref.js';

export const MAX_CLAIMS_A_MESSAGE = 1024;

/** Room on one node, set aside for one pod at one version. */
export const Claim = z.object({ pod: PodRef, node: ObjectName, trace: TraceParent.optional() });
export type Claim = z.infer<typeof Claim>;

/** Work for a binder. */
export const Order = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('bind'), claims: z.array(Claim).min(1).max(MAX_CLAIMS_A_MESSAGE) }),
]);
export type Order = z.infer<typeof Order>;

/** From offers to binder, through JetStream. The ledger's epoch follows as one more token. */
export const CLAIMS = topic({ subject: 'claims', version: 1, message: Order });
