import { path } from '@tender/kube';

const template = {
  metadata: { labels: { app: 'bench' } },
  spec: { containers: [{ name: 'main', image: 'pause' }] },
};
const selector = { matchLabels: template.metadata.labels };

/** Each kind with its share of ten objects. The pods are unbound, so no kubelet is needed to end them. */
const MIX = [
  { share: 3, group: '/api/v1', resource: 'pods', body: { spec: template.spec } },
  { share: 2, group: '/api/v1', resource: 'configmaps', body: { data: { key: 'value' } } },
  { share: 1, group: '/api/v1', resource: 'secrets', body: { stringData: { key: 'value' } } },
  { share: 1, group: '/api/v1', resource: 'serviceaccounts', body: {} },
  { share: 1, group: '/api/v1', resource: 'services', body: { spec: { ports: [{ port: 80 }] } } },
  { share: 1, group: '/apis/apps/v1', resource: 'deployments', body: { spec: { selector, template } } },
  { share: 1, group: '/apis/rbac.authorization.k8s.io/v1', resource: 'roles', body: {} },
];

const ROTA = MIX.flatMap((kind) => Array.from({ length: kind.share }, () => kind));

export const KINDS = MIX.map(({ resource }) => resource);
export const COLLECTIONS = MIX.map(({ group, resource }) => `${group}/${resource}`);

export function* contentsOf(namespace: string, count: number) {
  for (let first = 0; first < count; first += ROTA.length)
    for (const [offset, { group, resource, body }] of ROTA.slice(0, count - first).entries())
      yield {
        collection: group + path`/namespaces/${namespace}/${resource}`,
        object: { metadata: { name: `object-${first + offset}` }, ...body },
      };
}
