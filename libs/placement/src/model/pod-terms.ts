import type { V1Affinity, V1PodAffinityTerm } from '@kubernetes/client-node';
import { formatSelector, matches, selectorOf, type Labels, type Selector } from '@tender/kube-model';

/** One term of inter-pod affinity or anti-affinity. */
export interface PodTerm {
  /** Equal for equal terms, whichever pod has them. */
  readonly key: string;
  readonly attracts: boolean;
  readonly required: boolean;
  /** What a selected pod in the domain adds to the score. */
  readonly weight: number;
  readonly topologyKey: string;
  /** An undefined selector matches no pods. */
  readonly selector: Selector | undefined;
  readonly namespaces: readonly string[];
  readonly namespaceSelector: Selector | undefined;
}

export interface Selectable {
  readonly namespace: string;
  readonly labels: Labels;
}

export interface NamespaceLabels {
  get(name: string): Labels | undefined;
}

/** The API server has already merged `matchLabelKeys` and `mismatchLabelKeys` into the selectors. */
export function readPodTerms(namespace: string, { podAffinity, podAntiAffinity }: V1Affinity): PodTerm[] {
  const read = (term: V1PodAffinityTerm, attracts: boolean, required: boolean, weight: number): PodTerm => {
    const { topologyKey, labelSelector, namespaceSelector, namespaces = [] } = term;
    const facts = {
      attracts,
      required,
      weight: attracts ? weight : -weight,
      topologyKey,
      selector: labelSelector && selectorOf(labelSelector),
      namespaces: namespaces.length === 0 && !namespaceSelector ? [namespace] : namespaces,
      namespaceSelector: namespaceSelector && selectorOf(namespaceSelector),
    };
    return { ...facts, key: JSON.stringify(facts) };
  };
  return [podAffinity, podAntiAffinity].flatMap((rules, index) => [
    ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) =>
      read(term, index === 0, true, 1),
    ),
    ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm, weight }) =>
      read(podAffinityTerm, index === 0, false, weight),
    ),
  ]);
}

/** Whether the term of a placed pod selects a newcomer. */
export function selects(term: PodTerm, pod: Selectable, namespaces: NamespaceLabels): boolean {
  if (!term.selector || !matches(term.selector, pod.labels)) return false;
  if (term.namespaces.includes(pod.namespace)) return true;
  return !!term.namespaceSelector && matches(term.namespaceSelector, namespaces.get(pod.namespace) ?? {});
}

const UNLABELLED: NamespaceLabels = { get: () => undefined };

/**
 * Whether a newcomer's term selects a pod. kube-scheduler also tries the namespace selector on no labels at
 * all, so one with only NotIn and DoesNotExist selects every namespace.
 */
export function newcomerSelects(term: PodTerm, pod: Selectable, namespaces: NamespaceLabels): boolean {
  return selects(term, pod, namespaces) || (!!term.namespaceSelector && selects(term, pod, UNLABELLED));
}

export function formatTarget({ selector }: PodTerm): string {
  if (!selector) return 'no labelSelector';
  return formatSelector(selector) || 'any labels';
}
