import { clipText, type GangView } from '@tender/contracts';
import type { Gang } from '../gang.js';
import type { Ledger } from '../ledger.js';

export function viewGang(ledger: Ledger, gang: Gang): GangView {
  const { namespace, name, standing, bound, succeeded } = gang;
  const pending = [...gang.pending];
  const reason =
    'reason' in standing
      ? standing.reason
      : (gang.rest?.reason ?? pending.find((member) => member.reason)?.reason);
  const state = stateOf(gang);
  return {
    namespace,
    name,
    state,
    size: 'size' in standing ? standing.size : undefined,
    members: pending.length + bound.size + (state === 'Finished' ? succeeded.size : gang.finished()),
    pending: pending.length,
    claimed: pending.filter(({ claim }) => claim).length,
    bound: bound.size,
    succeeded: succeeded.size,
    favoured: ledger.gangs.favoured === gang,
    reason: reason && state !== 'Finished' ? clipText(reason) : undefined,
  };
}

function stateOf({ standing, pending, bound, rest, start }: Gang): GangView['state'] {
  if (pending.size + bound.size === 0) return 'Finished';
  if (standing.kind === 'faulty') return 'Faulty';
  if (standing.kind === 'running') return 'Running';
  if (standing.kind === 'incomplete') return 'Incomplete';
  return rest ? 'Resting' : start ? 'Starting' : 'Waiting';
}
