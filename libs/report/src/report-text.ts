import type { GangView } from '@tender/contracts';
import type { Report } from './report.js';
import { fields, indent, paragraphs } from './text.js';

/** The summary first, then the nodes, then what to do and what happens next. */
export function reportLines(report: Report): string[] {
  const { pod, summary, gang, smallestChange, victims, nextTry, traceUrl } = report;
  const on = smallestChange?.node ? `on ${smallestChange.node}, ` : '';
  const unnamed = victims ? victims.count - victims.names.length : 0;
  return paragraphs([
    [`${pod.namespace}/${pod.name}: ${summary}`],
    missLines(report),
    fields([
      ['Gang', gang && `${gang.name} (${gang.state}): ${gangCounts(gang)}`],
      ['Still to leave', victims && [...victims.names, ...(unnamed > 0 ? [`and ${unnamed} more`] : [])]],
      ['Smallest change', smallestChange && `${on}${smallestChange.change}`],
      ['Next try', nextTry && describeNextTry(nextTry)],
      ['Trace', pod.traceId && [pod.traceId, ...(traceUrl ? [traceUrl] : [])]],
    ]),
  ]);
}

export function gangCounts({
  members,
  size,
  pending,
  claimed,
  bound,
  succeeded,
  favoured,
}: GangView): string {
  const parts = Object.entries({ waiting: pending - claimed, claimed, bound, succeeded })
    .filter(([, count]) => count > 0)
    .map(([state, count]) => `${count} ${state}`);
  const heading = `${members} of ${size ?? 'an unknown number of'} members ${members === 1 ? 'exists' : 'exist'}`;
  return `${heading}; ${parts.join(', ')}${favoured ? '; room is kept for it as it frees' : ''}`;
}

function missLines({ pod, misses }: Report): string[] {
  if (!misses?.nearest.length) return [];
  const { nearest, nodes } = misses;
  const unlisted = nodes - nearest.length;
  return [
    misses.pod === pod.name
      ? 'Nearest misses:'
      : `Nearest misses of ${misses.pod}, the member that is stuck:`,
    ...indent(nearest.map(({ node, reasons }) => `${node}: ${reasons.join('; ') || 'fits'}`)),
    ...indent(unlisted > 0 ? [`and ${unlisted} more, which \`tender why --all-nodes\` lists`] : []),
  ];
}

function describeNextTry(nextTry: NonNullable<Report['nextTry']>): string {
  switch (nextTry.state) {
    case 'queue-silent':
      return 'unknown, because the queue service does not answer';
    case 'not-queued':
      return 'unknown, because the queue does not hold the pod at the moment';
    case 'asked':
      return 'it is being tried now';
    case 'ready':
      return 'as soon as the pods ahead of it have been tried';
    case 'claimed':
    case 'waiting':
      return `in ${Math.ceil(nextTry.dueInMs / 1000)} s, or at once after a change that could help it`;
  }
}
