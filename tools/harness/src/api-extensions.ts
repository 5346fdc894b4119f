import type { Manifest } from './objects.js';

/** Defines a namespaced kind in the group `example.com`. The first version is the stored one. */
export function customKind(kind: string, plural: string, versions: readonly string[] = ['v1']): Manifest {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com` },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema: { type: 'object' } },
      })),
    },
  };
}

/** It breaks discovery, because its Service does not exist. */
export const DEAD_API: Manifest = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  metadata: { name: 'v1.dead.example.com' },
  spec: {
    group: 'dead.example.com',
    version: 'v1',
    groupPriorityMinimum: 1,
    versionPriority: 1,
    service: { namespace: 'default', name: 'missing' },
  },
};

export const DEAD_API_PATH = `/apis/${DEAD_API.apiVersion}/apiservices/${DEAD_API.metadata.name}`;
