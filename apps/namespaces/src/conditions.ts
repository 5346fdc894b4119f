import type { Namespace } from '@tender/kube-model';
import type { Remains } from './clear-kind.js';
import type { Outcome } from './pass.js';

export type Condition = NonNullable<NonNullable<Namespace['status']>['conditions']>[number];

/** What one pass found. */
export interface Findings {
  readonly discoveryFailures: readonly string[];
  readonly remains: readonly Remains[];
}

/** Finalizers and errors are other people's text, and the namespace must stay small enough to store. */
const MAX_MESSAGE_LENGTH = 8192;

const listed = (items: readonly string[]) => items.toSorted().join(', ');

/** The types, reasons and messages are the stock controller's, since tools and people search for them. */
export function conditionsOf({ discoveryFailures, remains }: Findings): Condition[] {
  const errors = remains.flatMap(({ error }) => error ?? []);
  const kinds = remains
    .filter(({ objects }) => objects.length > 0)
    .map(({ kind, objects }) => `${kind} has ${objects.length} resource instances`);
  const finalizers = Array.from(
    Map.groupBy(
      remains.flatMap(({ objects }) => objects.flat()),
      (finalizer) => finalizer,
    ),
    ([finalizer, { length }]) => `${finalizer} in ${length} resource instances`,
  );
  return [
    discoveryFailures.length > 0
      ? raised(
          'NamespaceDeletionDiscoveryFailure',
          'DiscoveryFailed',
          `Discovery failed for some groups, ${discoveryFailures.length} failing: unable to retrieve the complete list of server APIs: ${listed(discoveryFailures)}`,
        )
      : clear(
          'NamespaceDeletionDiscoveryFailure',
          'ResourcesDiscovered',
          'All resources successfully discovered',
        ),
    // Discovery gives us group and version apart, so there is nothing to parse.
    clear(
      'NamespaceDeletionGroupVersionParsingFailure',
      'ParsedGroupVersions',
      'All legacy kube types successfully parsed',
    ),
    errors.length > 0
      ? raised(
          'NamespaceDeletionContentFailure',
          'ContentDeletionFailed',
          `Failed to delete all resource types, ${errors.length} remaining: ${listed(errors)}`,
        )
      : clear(
          'NamespaceDeletionContentFailure',
          'ContentDeleted',
          'All content successfully deleted, may be waiting on finalization',
        ),
    kinds.length > 0
      ? raised(
          'NamespaceContentRemaining',
          'SomeResourcesRemain',
          `Some resources are remaining: ${listed(kinds)}`,
        )
      : clear('NamespaceContentRemaining', 'ContentRemoved', 'All content successfully removed'),
    finalizers.length > 0
      ? raised(
          'NamespaceFinalizersRemaining',
          'SomeFinalizersRemain',
          `Some content in the namespace has finalizers remaining: ${listed(finalizers)}`,
        )
      : clear(
          'NamespaceFinalizersRemaining',
          'ContentHasNoFinalizers',
          'All content-preserving finalizers finished',
        ),
  ];
}

/** Nothing if the namespace may be finalized. */
export function obstacleOf(findings: Findings): Outcome | undefined {
  const obstacles = conditionsOf(findings).filter(({ status }) => status === 'True');
  if (obstacles.length === 0) return undefined;
  const failed = findings.discoveryFailures.length > 0 || findings.remains.some(({ error }) => error);
  return { kind: failed ? 'failed' : 'waiting', reason: obstacles.map(({ message }) => message).join('; ') };
}

/** Other people's conditions stay, and so does the time of one whose status is the same. */
export function mergeConditions(present: readonly Condition[], wanted: readonly Condition[], time: string) {
  const byType = new Map(present.map((condition) => [condition.type, condition]));
  for (const condition of wanted) {
    const before = byType.get(condition.type);
    const lastTransitionTime = before?.status === condition.status ? before.lastTransitionTime : time;
    byType.set(condition.type, { ...condition, lastTransitionTime });
  }
  return [...byType.values()];
}

function raised(type: string, reason: string, message: string): Condition {
  return { type, status: 'True', reason, message: message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed() };
}

function clear(type: string, reason: string, message: string): Condition {
  return { type, status: 'False', reason, message };
}
