import { isReservedLabel, MAX_PODS_A_HOST, type Loan } from '@tender/contracts';
import type { HostStatus } from './host-status.js';

/** Why the relay cannot use this host at all, for its owner. */
export function unusableReasonOf({ errors, report }: HostStatus): string | undefined {
  return (errors.message ?? (report && loanProblemOf(report.loan)) ?? errors.node)?.slice(0, 400);
}

export function loanProblemOf({ labels, resources }: Loan): string | undefined {
  const reserved = Object.keys(labels).find(isReservedLabel);
  if (reserved) return `the label ${reserved} is not a host's to set`;
  const odd = Object.keys(resources).find(
    (name) => !/^(cpu|memory|pods|ephemeral-storage)$|\//.test(name) || isReservedLabel(name),
  );
  if (odd) return `${odd} is not a resource that can be lent`;
  return (resources.pods ?? 0) > MAX_PODS_A_HOST ? `it lends more than ${MAX_PODS_A_HOST} pods` : undefined;
}
