import { hash } from 'node:crypto';
import type { Offer } from '@tender/contracts';
import { complaintAbout, faultOf } from './complaint.js';
import type { Host } from './host.js';
import type { Source } from './source.js';

/** A host that its owner lends, by invitation. All that is known of it is its own report. */
export const INVITED: Source = {
  spendsOffers: false,
  roomOf: ({ contact, report }) =>
    contact === 'live' && report && !faultOf(report.loan) ? report.loan : undefined,
  isReady: ({ contact }) => (contact === 'unheard' ? undefined : contact === 'live'),
  isLeaving: ({ contact, report }) => contact === 'lost' || report?.state === 'gone',
  offerOf,
};

function offerOf(host: Host, nodeIsCurrent: boolean, now: number): Offer | string {
  const { invitation, report, contact, node } = host;
  const complaint = complaintAbout(host);
  if (!invitation) return 'has no valid invitation';
  if (complaint) return `cannot be used: ${complaint}`;
  if (contact !== 'live' || !report)
    return contact === 'unheard' ? 'has not been heard from yet' : 'has fallen silent';
  if (report.state === 'paused') return report.pausedBecause ?? 'takes no pods for now';
  if (report.state !== 'open') return 'is being taken back';
  if (!host.inStep || !nodeIsCurrent) return 'is catching up with the relay';
  if (now < host.restsUntil) return 'has just refused a launch';
  const { ports, allows, until = Infinity } = report.loan;
  const terms = {
    node,
    source: 'lent',
    ports,
    allows,
    until: Math.min(until, report.closesAt ?? Infinity, Date.parse(invitation.expiresAt)),
    namespaces: invitation.namespaces,
  };
  // A claim names this id, so one that was made on other terms is refused.
  return { id: hash('sha256', JSON.stringify([terms, report.agent, report.loan])).slice(0, 16), ...terms };
}
