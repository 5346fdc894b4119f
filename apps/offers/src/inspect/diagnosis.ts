import type { ClaimView, Explanation } from '@tender/contracts';
import { smallestChange, surveyNodes, type PodInfo, type Survey } from '@tender/placement';
import type { Wait } from '../chooser.js';
import type { Gang } from '../gang.js';
import type { Ledger } from '../ledger.js';
import type { PendingPod } from '../pending-pod.js';
import { ClaimViewer } from './claim-view.js';
import { viewGang } from './gang-view.js';

export interface Diagnosis {
  readonly summary: string;
  readonly survey?: Survey;
  readonly smallestChange?: Explanation['smallestChange'];
  readonly victims?: readonly PodInfo[];
}

/** What holds up a pending pod, judged afresh: the reason in its condition may be a minute old. */
export function diagnose(ledger: Ledger, pending: PendingPod, now: number): Diagnosis {
  const { pod, claim } = pending;
  const closure = ledger.closed.reasonFor(pod);
  if (closure) return { summary: closure };
  if (claim) return { summary: describeClaim(new ClaimViewer(ledger).view(pending, claim, now)) };
  const gang = ledger.chooser.gangHolding(pending);
  if (gang?.standing.kind === 'incomplete') return incomplete(ledger, gang, gang.standing.size);
  const choice = ledger.chooser.choose(pending, now);
  switch (choice.kind) {
    case 'later':
      return { summary: 'Its gang is starting, and this pod follows.' };
    case 'place': {
      const node = choice.placements.find((placed) => placed.pod.uid === pod.uid)?.node.info.name;
      const fits = gang ? `Gang ${gang.name} fits now` : `It fits on ${node} now`;
      return { summary: `${fits}, and waits for its turn.` };
    }
    case 'preempt': {
      const room = gang ? `for gang ${gang.name}` : `on ${choice.placements[0]?.node.info.name}`;
      return {
        summary: `At its next try, pods of lower priority will be evicted to make room ${room}.`,
        victims: choice.victims.map((victim) => victim.pod),
      };
    }
    case 'wait':
      return gang ? gangWait(ledger, gang, choice) : podWait(ledger, pod, choice);
  }
}

function describeClaim({ node, waitsFor, volumes, gang }: ClaimView): string {
  const awaited = {
    volumes: `its volume claims to be bound: ${volumes.join(', ')}`,
    gang: `the volumes of other members of gang ${gang}`,
    binder: 'a binder to post its Binding',
  };
  return `It has room on ${node}, and waits for ${awaited[waitsFor]}.`;
}

function incomplete(ledger: Ledger, gang: Gang, size: number): Diagnosis {
  const { members } = viewGang(ledger, gang);
  return {
    summary: `Gang ${gang.name} starts whole, and only ${members} of ${size} members ${members === 1 ? 'exists' : 'exist'}.`,
    smallestChange: { change: `create or ungate ${size - members} more of the gang's members` },
  };
}

function podWait(ledger: Ledger, pod: PodInfo, { on, reason }: Wait): Diagnosis {
  if (on === 'victims') {
    const node = ledger.cluster.nominationOf(pod.uid)?.node.info.name;
    return {
      summary: `Room is kept for it on ${node}, where pods of lower priority are being evicted.`,
      victims: ledger.evictions.awaitedBy(pod),
    };
  }
  const survey = surveyNodes(pod, ledger.matcher);
  const { blocked } = survey;
  return {
    summary: blocked ? `No node can take it: ${blocked.detail}.` : reason(),
    survey,
    smallestChange: smallestChange(survey),
  };
}

function gangWait(ledger: Ledger, gang: Gang, { on, reason }: Wait): Diagnosis {
  const { members, standing } = gang;
  if (on === 'victims') {
    const victims = new Set(members.flatMap((member) => ledger.evictions.awaitedBy(member)));
    return { summary: reason(), victims: [...victims] };
  }
  if (on === 'gang' || standing.kind !== 'short') return { summary: reason() };
  const { gangPlacer } = ledger.chooser;
  const attempt = gangPlacer.place({ members, needed: standing.needed });
  const { stuck } = attempt;
  const survey = stuck && gangPlacer.supposing(members, attempt, () => surveyNodes(stuck, ledger.matcher));
  return { summary: reason(), survey, smallestChange: survey && smallestChange(survey) };
}
