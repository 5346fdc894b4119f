import { hash } from 'node:crypto';
import type { Offer } from '@tender/contracts';
import type { Instant } from '@tender/time';
import type { HostStatus } from '../../hosts/host-status.js';
import { unusableReasonOf, loanProblemOf } from '../../hosts/unusable-reason.js';
import type { Source } from '../source.js';

/** A host that its owner lends by invitation. Its own report is the only source of information. */
export const INVITED: Source = {
  spendsOffers: false,
  nodeTemplateOf: ({ contact, report }) =>
    contact === 'live' && report && !loanProblemOf(report.loan) ? report.loan : undefined,
  isReady: ({ contact }) => (contact === 'unheard' ? undefined : contact === 'live'),
  isLeaving: ({ contact, report }) => contact === 'lost' || report?.state === 'gone',
  offerOf,
};

function offerOf(host: HostStatus, nodeIsCurrent: boolean, now: Instant): Offer | string {
  const { invitation, report, contact, node } = host;
  const unusable = unusableReasonOf(host);
  if (!invitation) return 'has no valid invitation';
  if (unusable) return `cannot be used: ${unusable}`;
  if (contact !== 'live' || !report)
    return contact === 'unheard' ? 'has not been heard from yet' : 'has fallen silent';
  if (report.state === 'paused') return report.pausedBecause ?? 'takes no pods for now';
  if (report.state !== 'open') return 'is being taken back';
  if (!host.inSync || !nodeIsCurrent) return 'is catching up with the relay';
  if (now < host.backoffUntil) return 'has just refused a launch';
  const { ports, allows, until = Infinity } = report.loan;
  const terms = {
    node,
    source: 'lent',
    ports,
    ...(report.usablePorts && { usablePorts: report.usablePorts }),
    allows,
    until: Math.min(until, report.closesAt, Date.parse(invitation.expiresAt)),
    namespaces: invitation.namespaces,
  };
  // A claim names this id, so one that was made on other terms is refused.
  return { id: hash('sha256', JSON.stringify([terms, report.agent, report.loan])).slice(0, 16), ...terms };
}
