import type { V1Pod, V1Volume } from '@kubernetes/client-node';
import { NAMES } from '@tender/contracts';
import { newPod } from '../objects.js';
import { SMALL_POD } from '../workloads.js';

const ACCOUNT = 'default';
const ROOT_CA = 'kube-root-ca.crt';

/** As the ServiceAccount admission plugin adds it. That plugin is off where no controllers run. */
const API_ACCESS: V1Volume = {
  name: 'kube-api-access',
  projected: {
    sources: [
      { serviceAccountToken: { path: 'token', expirationSeconds: 3607 } },
      { configMap: { name: ROOT_CA, items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
    ],
  },
};
const MOUNT = {
  name: API_ACCESS.name,
  mountPath: '/var/run/secrets/kubernetes.io/serviceaccount',
  readOnly: true,
};

/** What a controller manager would have put in the namespace, by the path to create it at. */
export function namespaceFixtures(ca: string): Record<string, object> {
  return {
    '/api/v1/namespaces/default/serviceaccounts': { metadata: { name: ACCOUNT } },
    '/api/v1/namespaces/default/configmaps': { metadata: { name: ROOT_CA }, data: { 'ca.crt': ca } },
  };
}

export function newLentPod(index: number): V1Pod {
  const { metadata, spec } = newPod(index, SMALL_POD);
  return {
    metadata,
    spec: {
      ...spec,
      containers: (spec?.containers ?? []).map((container) => ({ ...container, volumeMounts: [MOUNT] })),
      tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
      serviceAccountName: ACCOUNT,
      volumes: [API_ACCESS],
    },
  };
}
