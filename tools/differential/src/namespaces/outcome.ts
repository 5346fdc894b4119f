import { listAll, path, type KubeClient } from '@tender/kube';
import type { Namespace } from '@tender/kube-model';
import { COLLECTIONS, type Scenario } from './scenario.js';

export interface Leftover {
  readonly path: string;
  readonly isPod: boolean;
  readonly deleting: boolean;
  readonly graceSeconds?: number;
  readonly finalizers?: readonly string[];
}

/** What has become of one namespace. Without a phase, it has gone. */
export interface Outcome {
  readonly phase?: string;
  readonly finalizers?: { readonly spec: readonly string[]; readonly metadata?: readonly string[] };
  /** By type, as `STATUS REASON: MESSAGE`. */
  readonly conditions: Readonly<Record<string, string>>;
  readonly leftovers: readonly Leftover[];
}

const CONTENT_CONDITIONS = ['NamespaceContentRemaining', 'NamespaceFinalizersRemaining'];

export async function readOutcomes(kube: KubeClient, scenarios: readonly Scenario[]) {
  const namespaces = await listAll<Namespace>(kube, '/api/v1/namespaces');
  const lists = await Promise.all(
    COLLECTIONS.map(async ({ root, resource }) =>
      (await listAll(kube, `${root}/${resource}`)).map(({ metadata }) => ({ root, resource, ...metadata })),
    ),
  );
  const contents = Map.groupBy(lists.flat(), ({ namespace }) => namespace);
  return scenarios.map(({ name }) => {
    const leftovers = (contents.get(name) ?? []).map((one) => ({
      path: one.root + path`/namespaces/${name}/${one.resource}/${one.name}`,
      isPod: one.resource === 'pods',
      deleting: !!one.deletionTimestamp,
      graceSeconds: one.deletionGracePeriodSeconds,
      finalizers: one.finalizers,
    }));
    return outcomeOf(
      namespaces.find(({ metadata }) => metadata.name === name),
      leftovers,
    );
  });
}

/** Leaves out the deliberate differences that a scenario can meet. */
function outcomeOf(namespace: Namespace | undefined, leftovers: readonly Leftover[]): Outcome {
  const podsRemain = leftovers.some(({ isPod }) => isPod);
  const conditions = (namespace?.status?.conditions ?? [])
    // The stock controller finalizes even if its last write of the conditions met a conflict.
    .filter(() => namespace?.spec?.finalizers?.includes('kubernetes'))
    // While pods remain, the stock controller says that no content does.
    .filter(({ type }) => !(podsRemain && CONTENT_CONDITIONS.includes(type)))
    // Each has its own words for why a group cannot be read.
    .map(({ type, status, reason, message }): [string, string] => [
      type,
      `${status} ${reason}: ${message?.replace(/(dead\.example\.com\/v1): .*/, '$1')}`,
    ]);
  return {
    phase: namespace?.status?.phase,
    finalizers: namespace && {
      spec: namespace.spec?.finalizers ?? [],
      metadata: namespace.metadata.finalizers,
    },
    conditions: Object.fromEntries(conditions),
    leftovers,
  };
}

/** Whether the controller has done all that it can. Two that agree before then have shown nothing. */
export function isAtRest({ phase, finalizers, conditions, leftovers }: Outcome, broken: boolean): boolean {
  if (phase !== 'Terminating' || !finalizers?.spec.includes('kubernetes')) return true;
  if (!conditions.NamespaceDeletionDiscoveryFailure?.startsWith(broken ? 'True' : 'False')) return false;
  const pods = leftovers.filter(({ isPod }) => isPod);
  if (pods.length > 0) return pods.every(({ deleting }) => deleting);
  if (leftovers.length === 0) return broken;
  return (
    leftovers.every(({ deleting }) => deleting) && !!conditions.NamespaceContentRemaining?.startsWith('True')
  );
}
