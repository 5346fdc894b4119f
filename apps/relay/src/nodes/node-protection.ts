import { NAMES } from '@tender/contracts';
import type { Node } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';
import { loanEndOf } from '../hosts/loan-end.js';

/**
 * What must change in the metadata of a Node for its pods that must not run twice. Kubernetes removes the pods of a
 * deleted Node, also while no relay runs, so it gets a finalizer. The loan's end is stored for the next relay.
 */
export function protectionPatch(host: Host, { metadata }: Node) {
  const { finalizers = [], annotations, deletionTimestamp } = metadata;
  const isNeeded = host.atMostOnce.size > 0;
  const others = finalizers.filter((name) => name !== NAMES.atMostOnceFinalizer);
  const isProtected = others.length < finalizers.length;
  // The API server adds no finalizer to what is being deleted.
  const changesFinalizer = isNeeded ? !isProtected && !deletionTimestamp : isProtected;

  const end = isNeeded ? loanEndOf(host) : undefined;
  const loanEnds = end ? new Date(end).toISOString() : null;
  // The end of a loan that has run out stays: its pods may not have their final phase yet.
  const changesEnd =
    (isNeeded || host.contact === 'live') && loanEnds !== (annotations?.[NAMES.loanEndsAnnotation] ?? null);
  if (!changesFinalizer && !changesEnd) return undefined;
  return {
    ...(changesFinalizer && { finalizers: isNeeded ? [...others, NAMES.atMostOnceFinalizer] : others }),
    ...(changesEnd && { annotations: { [NAMES.loanEndsAnnotation]: loanEnds } }),
  };
}
