import type { Namespace } from '@tender/kube-model';
import type { RemainingContent } from './clear-kind.js';
import type { Outcome } from './pass.js';

export type Condition = NonNullable<NonNullable<Namespace['status']>['conditions']>[number];

/** What one pass found. */
export interface PassResult {
  readonly discoveryFailures: readonly string[];
  readonly remaining: readonly RemainingContent[];
}

/** Finalizers and errors are arbitrary text, and the Namespace must stay small enough to store. */
const MAX_MESSAGE_LENGTH = 8192;

const sortedList = (items: readonly string[]) => items.toSorted().join(', ');

/** The types, reasons and messages are the stock controller's, since tools and people search for them. */
export function conditionsOf({ discoveryFailures, remaining }: PassResult): Condition[] {
  const errors = remaining.flatMap(({ error }) => error ?? []);
  const kinds = remaining
    .filter(({ objects }) => objects.length > 0)
    .map(({ kind, objects }) => `${kind} has ${objects.length} resource instances`);
  const finalizers = Array.from(
    Map.groupBy(
      remaining.flatMap(({ objects }) => objects.flat()),
      (finalizer) => finalizer,
    ),
    ([finalizer, { length }]) => `${finalizer} in ${length} resource instances`,
  );
  return [
    discoveryFailures.length > 0
      ? trueCondition(
          'NamespaceDeletionDiscoveryFailure',
          'DiscoveryFailed',
          `Discovery failed for some groups, ${discoveryFailures.length} failing: unable to retrieve the complete list of server APIs: ${sortedList(discoveryFailures)}`,
        )
      : falseCondition(
          'NamespaceDeletionDiscoveryFailure',
          'ResourcesDiscovered',
          'All resources successfully discovered',
        ),
    // Discovery gives us group and version apart, so there is nothing to parse.
    falseCondition(
      'NamespaceDeletionGroupVersionParsingFailure',
      'ParsedGroupVersions',
      'All legacy kube types successfully parsed',
    ),
    errors.length > 0
      ? trueCondition(
          'NamespaceDeletionContentFailure',
          'ContentDeletionFailed',
          `Failed to delete all resource types, ${errors.length} remaining: ${sortedList(errors)}`,
        )
      : falseCondition(
          'NamespaceDeletionContentFailure',
          'ContentDeleted',
          'All content successfully deleted, may be waiting on finalization',
        ),
    kinds.length > 0
      ? trueCondition(
          'NamespaceContentRemaining',
          'SomeResourcesRemain',
          `Some resources are remaining: ${sortedList(kinds)}`,
        )
      : falseCondition('NamespaceContentRemaining', 'ContentRemoved', 'All content successfully removed'),
    finalizers.length > 0
      ? trueCondition(
          'NamespaceFinalizersRemaining',
          'SomeFinalizersRemain',
          `Some content in the namespace has finalizers remaining: ${sortedList(finalizers)}`,
        )
      : falseCondition(
          'NamespaceFinalizersRemaining',
          'ContentHasNoFinalizers',
          'All content-preserving finalizers finished',
        ),
  ];
}

/** What prevents finalizing the namespace, or undefined if nothing does. */
export function blockerOf(result: PassResult): Outcome | undefined {
  const blockers = conditionsOf(result).filter(({ status }) => status === 'True');
  if (blockers.length === 0) return undefined;
  const failed = result.discoveryFailures.length > 0 || result.remaining.some(({ error }) => error);
  return { kind: failed ? 'failed' : 'waiting', reason: blockers.map(({ message }) => message).join('; ') };
}

/** Keeps other controllers' conditions, and the `lastTransitionTime` of those whose status is unchanged. */
export function mergeConditions(present: readonly Condition[], wanted: readonly Condition[], time: string) {
  const byType = new Map(present.map((condition) => [condition.type, condition]));
  for (const condition of wanted) {
    const before = byType.get(condition.type);
    const lastTransitionTime = before?.status === condition.status ? before.lastTransitionTime : time;
    byType.set(condition.type, { ...condition, lastTransitionTime });
  }
  return [...byType.values()];
}

function trueCondition(type: string, reason: string, message: string): Condition {
  return { type, status: 'True', reason, message: message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed() };
}

function falseCondition(type: string, reason: string, message: string): Condition {
  return { type, status: 'False', reason, message };
}
