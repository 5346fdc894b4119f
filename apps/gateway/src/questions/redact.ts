import { clipText, MAX_REASON_LENGTH, type Explanation, type Miss } from '@tender/contracts';

const STRANGER = 'a pod of another namespace';

/**
 * The words that come before a pod's NAMESPACE/NAME in a reason, one for each use of `nameOf` in placement and
 * offers. The shape alone says nothing: resources, labels, taints, gates and disks have it too.
 */
const BEFORE_A_POD = [
  'held by',
  'in use by',
  '(?:re)?move',
  'kept for',
  'higher priority than',
  'anti-affinity of',
  // As in "zone=a has".
  String.raw`=[-\w.]* has`,
];

const POD_NAME = new RegExp(
  `(?<=(?:${BEFORE_A_POD.join('|')}) )[-a-z0-9]+/[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?`,
  'g',
);

/** A stranger's selector may hold other labels than the pod's own. */
const STRANGERS_TERM = new RegExp(
  `(the anti-affinity of ${STRANGER}(?: and \\d+ more)? keeps ).*?( out of |$)`,
  'g',
);

const nameFor = (namespace: string, pod: string) => (pod.startsWith(`${namespace}/`) ? pod : STRANGER);

/** The text without the names of pods outside the namespace. */
export function redact(text: string, namespace: string): string {
  // A text that was cut may end in the first half of a name.
  const whole = text.length < MAX_REASON_LENGTH ? text : text.slice(0, text.lastIndexOf(' '));
  const unnamed = whole.replace(POD_NAME, (pod) => nameFor(namespace, pod));
  return clipText(unnamed.replace(STRANGERS_TERM, '$1the pod$2'));
}

export function redactReason<View extends { reason?: string }>(view: View, namespace: string): View {
  return view.reason === undefined ? view : { ...view, reason: redact(view.reason, namespace) };
}

export function redactMiss({ node, reasons }: Miss, namespace: string): Miss {
  return { node, reasons: reasons.map((reason) => redact(reason, namespace)) };
}

/** For a caller who may see the pod's own namespace alone. A field that is not named here is left out. */
export function redactExplanation(explanation: Explanation): Explanation {
  const { pod, summary, gang, misses, smallestChange, victims } = explanation;
  const { namespace } = pod;
  return {
    pod: redactReason(pod, namespace),
    summary: redact(summary, namespace),
    gang: gang && redactReason(gang, namespace),
    misses: misses && { ...misses, nearest: misses.nearest.map((miss) => redactMiss(miss, namespace)) },
    smallestChange: smallestChange && { ...smallestChange, change: redact(smallestChange.change, namespace) },
    victims: victims && { ...victims, names: victims.names.map((name) => nameFor(namespace, name)) },
  };
}
