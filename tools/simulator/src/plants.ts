import { NAMES, type WantedLaunch, type WantedSet } from '@tender/contracts';
import type { Scheduler } from '@tender/scheduling';
import { routeOf, type ApiRequest } from './fakes/api-server.js';
import type { FakeKubeClient } from './fakes/kube-client.js';
import type { Packet } from './fakes/nats-server.js';
import { applyPatch } from './fakes/patch.js';
import type { Store } from './fakes/store.js';

/** A bug, planted from outside the product. Nothing in place of a request or message swallows it. */
export interface Plant {
  readonly request?: (request: ApiRequest, client: FakeKubeClient, store: Store) => ApiRequest | undefined;
  readonly message?: (packet: Packet) => Packet | undefined;
  /** Replaces a part of each new scheduler. */
  readonly scheduler?: (scheduler: Scheduler) => void;
}

/** The recovery's fence gives no reason for waiting. That of a stuck claim does. */
function ledgerFenceOf({ method, body }: ApiRequest, { process }: FakeKubeClient) {
  const status = process.role === 'offers' && method === 'PATCH' ? JSON.stringify(body?.status) : '';
  if (!status.includes(NAMES.fenceCondition)) return undefined;
  return status.includes('PodScheduled') ? 'stuck claim' : 'recovery';
}

export const PLANTS = {
  /** In place of the fence, the ledger forgets the pod and meets it again, unchanged and unclaimed. */
  'release-on-timer': () => ({
    request(request, client, store) {
      if (ledgerFenceOf(request, client) !== 'stuck claim') return request;
      const object = store
        .listAt('pods', client.informedUpTo.get('pods') ?? 0)
        .find(({ metadata }) => metadata.uid === request.body?.metadata?.uid);
      if (object)
        for (const type of ['DELETED', 'ADDED']) client.watches.get('pods')?.write({ type, object });
      return undefined;
    },
  }),
  'no-fence-in-recovery': () => ({
    request: (request, client) => (ledgerFenceOf(request, client) === 'recovery' ? undefined : request),
  }),
  'binding-without-version': () => ({
    request: (request) =>
      routeOf(request.path).part === 'binding'
        ? applyPatch(request, { body: { metadata: { resourceVersion: null } } })
        : request,
  }),
  /** A leader that follows itself takes its open claims for ended. */
  'no-fence-of-own-claims': () => {
    const terms = new Map<object, Set<unknown>>();
    return {
      request(request, client) {
        const epochs = terms.get(client) ?? new Set();
        terms.set(client, epochs);
        const epoch = request.body?.metadata?.annotations?.[NAMES.epochAnnotation];
        if (epoch) epochs.add(epoch);
        return epochs.size > 1 && ledgerFenceOf(request, client) === 'recovery' ? undefined : request;
      },
    };
  },
  /** The Lease's claim scope lists none of the older pods that have claims. */
  'claim-scope-without-uids': () => ({
    request(request) {
      const scope = request.body?.metadata?.annotations?.[NAMES.claimScopeAnnotation];
      const annotations = { [NAMES.claimScopeAnnotation]: scope?.replace(/"uids":"[^"]*"/, '"uids":""') };
      return scope ? applyPatch(request, { body: { metadata: { annotations } } }) : request;
    },
  }),
  'paused-try-not-confirmed': () => ({
    scheduler: ({ planner }) => (planner.confirm = (_unit, decision) => decision),
  }),
  /** No change brings a parked pod back. */
  'lost-wake': () => ({
    scheduler: (scheduler) => (scheduler['queue'].unschedulable.note = () => undefined),
  }),
  'gang-member-by-member': () => ({
    message: (packet) => ({ ...packet, text: packet.text.replace('"kind":"gang"', '"kind":"bind"') }),
  }),
  /** The relay asks for every launch for ever. */
  'launch-never-withdrawn': () => {
    const asked = new Map<string, Map<string, WantedLaunch>>();
    return {
      message(packet) {
        if (!packet.subject.endsWith('.down.wanted')) return packet;
        const { v, body } = JSON.parse(packet.text) as { v: number; body: WantedSet };
        const launches = asked.get(packet.subject) ?? new Map<string, WantedLaunch>();
        asked.set(packet.subject, launches);
        for (const launch of body.launches) launches.set(launch.id, launch);
        for (const { id } of body.pods) launches.delete(id);
        return {
          ...packet,
          text: JSON.stringify({ v, body: { ...body, launches: [...launches.values()] } }),
        };
      },
    };
  },
} satisfies Record<string, () => Plant>;

export type PlantName = keyof typeof PLANTS;
