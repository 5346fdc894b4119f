import type { GangAttempt, Placed } from '@tender/placement';

export interface Wait {
  readonly kind: 'wait';
  /**
   * `victims`: evictions are under way. `start`: the rest of its gang is being bound, so it keeps any reason that it
   * has, since a write could void its next claim. `gang`: its gang is held for something other than room.
   */
  readonly on: 'room' | 'victims' | 'start' | 'gang' | 'namespace' | 'error';
  /** Wording a lack of room costs a pass over all nodes, so it is done only if someone is to be told. */
  readonly reason: () => string;
  /** For a gang that lacks room: the attempt that placed most members. */
  readonly closest?: GangAttempt;
  /** For a starving gang: where it will fit once enough pods have ended, if anywhere. */
  readonly forecast?: { readonly placements: readonly Placed[] | undefined };
}

/** What should happen to a unit now. */
export type Decision =
  | { readonly kind: 'place'; readonly placements: readonly Placed[] }
  | { readonly kind: 'preempt'; readonly placements: readonly Placed[]; readonly victims: readonly Placed[] }
  | Wait
  /** It will probably be settled in a moment, and a condition written now could void a claim. */
  | { readonly kind: 'postpone' };

export const POSTPONE: Decision = { kind: 'postpone' };

export const waitOn = (on: Wait['on'], reason: string): Wait => ({ kind: 'wait', on, reason: () => reason });

export const waitForStart = ({ name }: { name: string }) =>
  waitOn('start', `Gang ${name} is starting, and this pod follows.`);
