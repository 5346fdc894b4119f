import { clipText, type GangView } from '@tender/contracts';
import { backoffReason } from '../gangs/gang-times.js';
import type { Gang } from '../gangs/gang.js';
import { countFinished } from '../gangs/quorum.js';
import type { Scheduler } from '../scheduler.js';

export function viewGang({ ledger, duePods, starving }: Scheduler, gang: Gang): GangView {
  const { namespace, name, state, pending, bound, succeeded } = gang;
  const { quorum } = state;
  const shown = shownStateOf(gang);
  const reason =
    'reason' in quorum
      ? quorum.reason
      : state.kind === 'backoff'
        ? backoffReason(gang, state.tookMs, ledger.options)
        : pending
            .values()
            .map((member) => duePods.reasonOf(member))
            .find(Boolean);
  return {
    namespace,
    name,
    state: shown,
    size: 'size' in quorum ? quorum.size : undefined,
    members:
      pending.size + bound.size + (shown === 'Finished' ? succeeded.size : countFinished(gang.members)),
    pending: pending.size,
    claimed: [...pending.keys()].filter((uid) => ledger.claims.open.has(uid)).length,
    bound: bound.size,
    succeeded: succeeded.size,
    favoured: starving.holder === gang,
    reason: reason && shown !== 'Finished' ? clipText(reason) : undefined,
  };
}

function shownStateOf({ state, pending, bound }: Gang): GangView['state'] {
  if (pending.size + bound.size === 0) return 'Finished';
  const { kind } = state.quorum;
  if (kind !== 'ready')
    return ({ invalid: 'Faulty', incomplete: 'Incomplete', running: 'Running' } as const)[kind];
  return state.kind === 'backoff' ? 'Resting' : state.kind === 'starting' ? 'Starting' : 'Waiting';
}
