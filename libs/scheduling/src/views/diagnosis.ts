import type { ClaimView } from '@tender/contracts';
import { surveyNodes, type PodInfo, type Steps, type Survey, type Viewer } from '@tender/placement';
import type { Wait } from '../decision.js';
import type { Gang } from '../gangs/gang.js';
import type { PendingPod } from '../ledger/pending-pod.js';
import type { Scheduler } from '../scheduler.js';
import { ClaimViews } from './claim-view.js';
import { viewGang } from './gang-view.js';

export interface Diagnosis {
  readonly summary: string;
  readonly survey?: Survey;
  /** What would help, where no survey of the nodes can tell. */
  readonly remedy?: string;
  readonly victims?: readonly PodInfo[];
}

/** What holds up a pending pod, judged afresh: the reason in its condition may be a minute old. */
export function* diagnose(scheduler: Scheduler, pending: PendingPod, viewer: Viewer): Steps<Diagnosis> {
  const { ledger, planner } = scheduler;
  const { pod } = pending;
  const terminates = ledger.terminating.reasonFor(pod);
  if (terminates) return { summary: terminates };
  const claim = ledger.claims.open.get(pod.uid);
  if (claim) return { summary: describeClaim(new ClaimViews(ledger).view(claim)) };
  const unit = ledger.gangs.unitOf(pending);
  const gang = unit.kind === 'gang' ? unit : undefined;
  if (gang?.state.quorum.kind === 'incomplete') return incomplete(scheduler, gang, gang.state.quorum.size);
  const decision = yield* planner.plan(unit);
  switch (decision.kind) {
    case 'postpone':
      return { summary: 'Its gang is starting, and this pod follows.' };
    case 'place': {
      const node = decision.placements[0]?.node.info.name;
      return {
        summary: `${gang ? `Gang ${gang.name} fits now` : `It fits on ${node} now`}, and waits for its turn.`,
      };
    }
    case 'preempt': {
      const room = gang ? `for gang ${gang.name}` : `on ${decision.placements[0]?.node.info.name}`;
      return {
        summary: `At its next try, pods of lower priority will be evicted to make room ${room}.`,
        victims: decision.victims.map((victim) => victim.pod),
      };
    }
    case 'wait':
      return gang ? gangWait(scheduler, gang, decision) : podWait(scheduler, pod, decision, viewer);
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

function incomplete(scheduler: Scheduler, gang: Gang, size: number): Diagnosis {
  const { members } = viewGang(scheduler, gang);
  return {
    summary: `Gang ${gang.name} starts whole, and only ${members} of ${size} members ${members === 1 ? 'exists' : 'exist'}.`,
    remedy: `create or ungate ${size - members} more of the gang's members`,
  };
}

function podWait(
  { ledger, planner }: Scheduler,
  pod: PodInfo,
  { on, reason }: Wait,
  viewer: Viewer,
): Diagnosis {
  if (on === 'victims') {
    const node = ledger.cluster.nominationOf(pod.uid)?.node.info.name;
    return {
      summary: `Room is kept for it on ${node}, where pods of lower priority are being evicted.`,
      victims: ledger.evictions.awaitedBy(pod),
    };
  }
  const survey = surveyNodes(pod, planner.matcher);
  return {
    summary: survey.blocked ? `No node can take it: ${viewer.detailOf(survey.blocked)}.` : reason(),
    survey,
  };
}

function gangWait({ ledger, planner }: Scheduler, gang: Gang, { on, reason, closest }: Wait): Diagnosis {
  const members = gang.pendingPods;
  if (on === 'victims')
    return {
      summary: reason(),
      victims: [...new Set(members.flatMap((member) => ledger.evictions.awaitedBy(member)))],
    };
  const stuck = closest?.stuck;
  const survey =
    stuck && planner.gangPlacer.supposing(members, closest, () => surveyNodes(stuck, planner.matcher));
  return { summary: reason(), survey };
}
