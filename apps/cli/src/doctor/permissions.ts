import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import type { KubeClient } from '@tender/kube';

interface Need {
  readonly verbs: readonly string[];
  readonly group?: string;
  readonly resources: readonly string[];
  readonly namespace?: string;
  readonly name?: string;
}

const FOLLOW = ['list', 'watch'];
const VOLUMES = ['persistentvolumes', 'persistentvolumeclaims'];
const LEASES = { group: 'coordination.k8s.io', resources: ['leases'] };

/** What `tender up` needs to place pods on the cluster's own nodes. */
export const needsOf = (schedulerName: string, namespace: string): Need[] => [
  { verbs: ['get', ...FOLLOW, 'delete'], resources: ['pods'] },
  { verbs: ['create'], resources: ['pods/binding'] },
  { verbs: ['patch'], resources: ['pods/status'] },
  { verbs: ['get', ...FOLLOW], resources: ['nodes'] },
  { verbs: ['get', ...FOLLOW, 'patch'], resources: VOLUMES },
  { verbs: FOLLOW, resources: ['namespaces', 'services', 'replicationcontrollers'] },
  { verbs: FOLLOW, group: 'apps', resources: ['replicasets', 'statefulsets'] },
  { verbs: FOLLOW, group: 'policy', resources: ['poddisruptionbudgets'] },
  {
    verbs: FOLLOW,
    group: 'storage.k8s.io',
    resources: ['storageclasses', 'csidrivers', 'csinodes', 'csistoragecapacities', 'volumeattachments'],
  },
  { verbs: ['create'], group: 'events.k8s.io', resources: ['events'] },
  { verbs: FOLLOW, resources: ['configmaps'], namespace },
  { verbs: ['create'], ...LEASES, namespace },
  ...['queue', 'offers', 'relay'].map((service) => ({
    verbs: ['get', 'update'],
    ...LEASES,
    namespace,
    name: `${schedulerName}-${service}`,
  })),
];

/** Those that the caller lacks, as in "list, watch nodes". The API server stores no review. */
export async function missingPermissions(
  kube: KubeClient,
  schedulerName: string,
  leaseNamespace: string,
  signal: AbortSignal,
): Promise<string[]> {
  const missing: string[] = [];
  for (const { verbs, resources, ...scope } of needsOf(schedulerName, leaseNamespace)) {
    for (const target of resources) {
      const [resource, subresource] = target.split('/');
      const reviews = verbs.map((verb) =>
        kube.create<V1SelfSubjectAccessReview>(
          '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          { spec: { resourceAttributes: { ...scope, verb, resource, subresource } } },
          { signal },
        ),
      );
      const answers = await Promise.all(reviews);
      const refused = verbs.filter((_, index) => !answers[index]?.status?.allowed);
      const what = [target, scope.name, scope.namespace && `in ${scope.namespace}`].filter(Boolean).join(' ');
      if (refused.length > 0) missing.push(`${refused.join(', ')} ${what}`);
    }
  }
  return missing;
}
