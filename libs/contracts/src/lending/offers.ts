import { z } from 'zod';
import { call, topic } from '../contract.js';
import { ObjectName, PodRef, TraceParent } from '../pod-ref.js';
import { Amounts, HostName, Loan, PortMappings } from './loan.js';

export const MAX_OFFERS_A_MESSAGE = 200;
export const MAX_NAMESPACES_A_HOST = 64;
/** An offer that is not repeated within this time expires. */
export const OFFER_LIFE_MS = 6000;
/** What became of an offer is remembered for this long, for whoever asks why a pod waits. */
export const OFFER_LINGER_MS = 120_000;

const OfferId = z.string().max(128);

export const MAX_PORT_RANGES = 256;
export const PortRanges = z.array(Loan.shape.ports).max(MAX_PORT_RANGES);
export type PortRanges = z.infer<typeof PortRanges>;
const PatienceMs = z.int().positive().max(3_600_000);

/**
 * Room that is already net of running pods. Only the claims that name its offer debit it, and it is used
 * once. A pod is held to the CPU and memory that it is charged, so it is charged its limits.
 */
export const NetRoom = z.object({
  resources: Amounts,
  /** These replace the offer's own port range. */
  ports: PortRanges,
  /** What a pod is charged if it asks for less. */
  least: Amounts,
  /** What each pod is charged on top, for the runtime. */
  overhead: Amounts.optional(),
  /** Resources that only one pod of the node may have at a time. */
  exclusive: z.array(z.string()).optional(),
});
export type NetRoom = z.infer<typeof NetRoom>;

/** Capacity outside the cluster. The Node says how much there is; this says on what terms it may be used. */
export const Offer = Loan.pick({ ports: true, allows: true, until: true }).extend({
  id: OfferId,
  node: HostName,
  /** Where it comes from, for people to read. */
  source: z.string().max(63),
  /** Only pods of these namespaces may use it. */
  namespaces: z.array(ObjectName).max(MAX_NAMESPACES_A_HOST).optional(),
  /** What pods may have of the port range, if not all of it. */
  usablePorts: PortRanges.optional(),
  /** Why the host's address is not published. */
  addressProblem: z.string().max(256).optional(),
  net: NetRoom.optional(),
  /** A launch may take this long, because something must first be started there. */
  patienceMs: PatienceMs.optional(),
});
export type Offer = z.infer<typeof Offer>;

export const OfferNews = z.object({
  live: z.array(Offer).max(MAX_OFFERS_A_MESSAGE),
  /** `reason` follows the node's name in a sentence: "is being taken back". */
  rescinded: z.array(z.object({ node: HostName, reason: z.string().max(512) })).max(MAX_OFFERS_A_MESSAGE),
});
export type OfferNews = z.infer<typeof OfferNews>;

/** From relay to offers: changes at once, and everything again every few seconds. */
export const OFFERS = topic({ subject: 'offers', version: 1, message: OfferNews });

export const LaunchTerms = z.object({ offer: OfferId, requests: Amounts, ports: PortMappings });
export type LaunchTerms = z.infer<typeof LaunchTerms>;

export const LaunchRequest = LaunchTerms.extend({
  pod: PodRef,
  node: HostName,
  trace: TraceParent.optional(),
});
export type LaunchRequest = z.infer<typeof LaunchRequest>;

/** From binder to relay. It may be repeated. Once the host has accepted, the reply has the Binding's annotations. */
export const LAUNCH = call({
  subject: 'launch',
  version: 1,
  message: LaunchRequest,
  reply: z.union([
    z.object({ annotations: z.record(z.string(), z.string()) }),
    z.object({
      refusal: z.string().max(2048),
      /** The host may yet accept, so it is worth asking again. */
      again: z.boolean().optional(),
    }),
  ]),
});
