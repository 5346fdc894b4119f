import type { Loan } from '@tender/contracts';
import { formatAmount } from '@tender/kube-model';
import { amountHeld } from './tasks/admission.js';
import { isOver, type Task } from './tasks/task.js';

const amount = (resource: string, count = 0) => formatAmount(resource, BigInt(count));
const shownResources = ({ resources }: Loan) =>
  Object.keys(resources).filter((resource) => !['pods', 'ephemeral-storage'].includes(resource));

/** Text from the cluster must not send control characters to the owner's terminal. */
export const printable = (text: string) => text.replace(/\p{Cc}+/gu, ' ');

export function describeLoan(node: string, loan: Loan, hasPorts: boolean): string {
  const amounts = shownResources(loan).map(
    (resource) => `${amount(resource, loan.resources[resource])} ${resource}`,
  );
  const ports = hasPorts
    ? `ports ${loan.ports.from}-${loan.ports.to}`
    : 'no host ports (they need --address)';
  return (
    `lending ${amounts.join(', ')} and ${ports} as the Node ${node}` +
    (loan.until ? `, until ${new Date(loan.until).toString().replace(/ \(.*/, '')}` : '') +
    (loan.simulated ? ' (simulated: no container runs)' : '')
  );
}

/** Lines for the host's owner: which pods came and went between two states, and what runs now. */
export function describeTaskChanges(before: readonly Task[], after: readonly Task[], loan: Loan): string[] {
  const earlier = new Map(before.map((task) => [task.id, task.state]));
  const lines = after
    .filter(({ id, state }) => state !== 'accepted' && state !== earlier.get(id))
    .map((task) => printable(`${nameOf(task)} ${whatHappened(task)}`));
  if (lines.length === 0) return [];
  const running = after.filter((task) => task.placedAt !== undefined && !isOver(task));
  if (running.length === 0) return [...lines, 'running: nothing'];
  const use = shownResources(loan).map(
    (resource) =>
      `${amount(resource, amountHeld(running, resource))} of ${amount(resource, loan.resources[resource])} ${resource}`,
  );
  const names = running.slice(0, MAX_NAMES).map(nameOf).join(', ');
  const more = running.length > MAX_NAMES ? ` and ${running.length - MAX_NAMES} more` : '';
  return [...lines, `running: ${names}${more} (${use.join(', ')})`];
}

const MAX_NAMES = 8;
const nameOf = ({ namespace, name }: Task) => `${namespace}/${name}`;

function whatHappened({ state, status, fault }: Task): string {
  const why = fault ? `: ${fault.message}` : '';
  if (state === 'running') return 'is starting';
  if (state === 'stopping') return 'is stopping';
  return state === 'refused' ? `was refused${why}` : `ended as ${status?.phase}${why}`;
}
