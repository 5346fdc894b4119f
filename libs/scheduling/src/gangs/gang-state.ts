import { addMs, msBetween, type Instant } from '@tender/time';
import type { Quorum } from './quorum.js';

/** Every state has the quorum: what the members and the size allow, whatever the room. */
export type GangState = { readonly quorum: Quorum } &
  /** Nothing is under way: it is invalid, incomplete, ready to be tried, or running. */
  (
    | { readonly kind: Quorum['kind'] }
    /** It is ready, and its last try found no room. */
    | { readonly kind: 'unschedulable' }
    /** From its first claims until enough members are bound. Its room is reserved. */
    | { readonly kind: 'starting'; readonly since: Instant; readonly deadline: Instant }
    /** Its start took `tookMs` and ran out of time, so it leaves the room to others for a while. */
    | { readonly kind: 'backoff'; readonly until: Instant; readonly tookMs: number }
  );

export type GangEvent =
  | { readonly kind: 'counted'; readonly quorum: Quorum; readonly pending: number }
  /** It has room, but cannot be claimed yet. */
  | { readonly kind: 'reserved' }
  | { readonly kind: 'claimed'; readonly now: Instant; readonly timeoutMs: number }
  /** `holdsRoom` means that some member is bound or claimed. */
  | { readonly kind: 'refused'; readonly forRoom: boolean; readonly holdsRoom: boolean }
  | { readonly kind: 'tick'; readonly now: Instant; readonly backoffMs: number };

export const idle = (quorum: Quorum): GangState => ({ kind: quorum.kind, quorum });

export function transition(state: GangState, event: GangEvent): GangState {
  const { quorum } = state;
  switch (event.kind) {
    case 'counted':
      return recount(state, event.quorum, event.pending);
    case 'reserved':
      return state.kind === 'unschedulable' ? idle(quorum) : state;
    case 'claimed':
      // A second round of claims, after some were voided, gets no more time.
      if (state.kind === 'starting') return state;
      return { kind: 'starting', quorum, since: event.now, deadline: addMs(event.now, event.timeoutMs) };
    case 'refused':
      if (state.kind === 'backoff' || (state.kind === 'starting' && event.holdsRoom)) return state;
      return event.forRoom && quorum.kind === 'ready' ? { kind: 'unschedulable', quorum } : idle(quorum);
    case 'tick':
      if (state.kind === 'starting' && event.now >= state.deadline) {
        const tookMs = msBetween(state.since, event.now);
        return { kind: 'backoff', quorum, until: addMs(event.now, event.backoffMs), tookMs };
      }
      return state.kind === 'backoff' && event.now > state.until ? idle(quorum) : state;
  }
}

function recount(state: GangState, quorum: Quorum, pending: number): GangState {
  const goesOn =
    (state.kind === 'unschedulable' && quorum.kind === 'ready') ||
    (state.kind === 'starting' && quorum.kind !== 'running' && pending > 0) ||
    (state.kind === 'backoff' && quorum.kind !== 'running');
  return goesOn ? { ...state, quorum } : idle(quorum);
}
