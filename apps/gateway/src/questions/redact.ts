import { clipText, type Explanation, type Miss } from '@tender/contracts';

const STRANGER = 'a pod of another namespace';

/**
 * The ledger names a pod as NAMESPACE/NAME. Whatever has that shape is taken for one, so that a new wording
 * gives no name away, unless the words around it show a gang, a label, a taint or the count of nodes.
 */
const POD_NAME = new RegExp(
  String.raw`(?<![-\w./])(?<!\b(?:[Gg]ang|label|taint) )([-a-z0-9]+)/` +
    String.raw`[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?(?![-\w.]*[\w=:!])(?! nodes are available)`,
  'g',
);

/** A stranger's selector may hold other labels than the pod's own. */
const STRANGERS_TERM = new RegExp(
  `(the anti-affinity of ${STRANGER}(?: and \\d+ more)? keeps ).*?( out of |$)`,
  'g',
);

/** The text without the names of pods outside the namespace. */
export function redact(text: string, namespace: string): string {
  const unnamed = text.replace(POD_NAME, (name, theirs) => (theirs === namespace ? name : STRANGER));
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
    victims: victims && { ...victims, names: victims.names.map((name) => redact(name, namespace)) },
  };
}
