import { z } from 'zod';
import {
  Id,
  listOf,
  MesosOffer,
  MesosStatus,
  Unavailability,
  type KillPolicy,
  type TaskInfo,
} from './objects.js';

export const InverseOffer = z.object({ id: Id, agent_id: Id.optional(), unavailability: Unavailability });
export type InverseOffer = z.infer<typeof InverseOffer>;

export const SchedulerEvent = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('SUBSCRIBED'),
    subscribed: z.object({ framework_id: Id, heartbeat_interval_seconds: z.number().positive().optional() }),
  }),
  z.object({ type: z.literal('OFFERS'), offers: z.object({ offers: listOf(MesosOffer) }) }),
  z.object({ type: z.literal('RESCIND'), rescind: z.object({ offer_id: Id }) }),
  z.object({ type: z.literal('UPDATE'), update: z.object({ status: MesosStatus }) }),
  z.object({
    type: z.literal('MESSAGE'),
    message: z.object({ agent_id: Id, executor_id: Id, data: z.string() }),
  }),
  z.object({
    type: z.literal('FAILURE'),
    /** Without `executor_id`, the agent is lost. `status` is a raw wait status. */
    failure: z.object({ agent_id: Id.optional(), executor_id: Id.optional(), status: z.number().optional() }),
  }),
  z.object({ type: z.literal('ERROR'), error: z.object({ message: z.string() }) }),
  z.object({
    type: z.literal('INVERSE_OFFERS'),
    inverse_offers: z.object({ inverse_offers: listOf(InverseOffer) }),
  }),
  z.object({
    type: z.literal('RESCIND_INVERSE_OFFER'),
    rescind_inverse_offer: z.object({ inverse_offer_id: Id }),
  }),
  z.object({ type: z.literal('HEARTBEAT') }),
]);
export type SchedulerEvent = z.infer<typeof SchedulerEvent>;

export interface Filters {
  readonly refuse_seconds: number;
}

export interface LaunchOperation {
  readonly type: 'LAUNCH';
  readonly launch: { readonly task_infos: readonly TaskInfo[] };
}

interface InverseOffersAnswer {
  readonly inverse_offer_ids: readonly Id[];
  readonly filters?: Filters;
}

/** The session adds `framework_id`. */
export type SchedulerCall = Readonly<
  | {
      type: 'ACCEPT';
      accept: { offer_ids: readonly Id[]; operations: readonly LaunchOperation[]; filters?: Filters };
    }
  | { type: 'DECLINE'; decline: { offer_ids: readonly Id[]; filters?: Filters } }
  | { type: 'SUPPRESS'; suppress?: { roles: readonly string[] } }
  | { type: 'REVIVE'; revive?: { roles: readonly string[] } }
  | { type: 'KILL'; kill: { task_id: Id; agent_id?: Id; kill_policy?: KillPolicy } }
  | { type: 'ACKNOWLEDGE'; acknowledge: { agent_id: Id; task_id: Id; uuid: string } }
  | { type: 'RECONCILE'; reconcile: { tasks?: readonly { task_id: Id; agent_id?: Id }[] } }
  | { type: 'MESSAGE'; message: { agent_id: Id; executor_id: Id; data: string } }
  | { type: 'SHUTDOWN'; shutdown: { executor_id: Id; agent_id: Id } }
  | { type: 'ACCEPT_INVERSE_OFFERS'; accept_inverse_offers: InverseOffersAnswer }
  | { type: 'DECLINE_INVERSE_OFFERS'; decline_inverse_offers: InverseOffersAnswer }
  | { type: 'TEARDOWN' }
>;
