import { FOREIGN_NAMES } from '@tender/contracts';
import { ignoring } from '@tender/kube';
import { eventually } from './eventually.js';
import type { Manifest, Objects } from './objects.js';

const GROUP = 'scheduling.x-k8s.io';

/** As much of coscheduling's definition as Tender needs: the names, and any fields. */
const DEFINITION: Manifest = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: {
    name: `podgroups.${GROUP}`,
    // The API server demands a word on this for every group under k8s.io.
    annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
  },
  spec: {
    group: GROUP,
    scope: 'Namespaced',
    names: { kind: 'PodGroup', plural: 'podgroups' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** Creates a PodGroup, installing its definition first if need be. Both outlast a reset. */
export async function createPodGroup(cluster: Objects, name: string, minMember: number): Promise<void> {
  await cluster.create(DEFINITION).catch(ignoring(409));
  await eventually(() =>
    cluster.create({
      apiVersion: `${GROUP}/v1alpha1`,
      kind: 'PodGroup',
      metadata: { name },
      spec: { minMember },
    }),
  );
}

export const podGroupPath = (name: string) => `/apis/${GROUP}/v1alpha1/namespaces/default/podgroups/${name}`;

export const inPodGroup = (name: string) => ({ [FOREIGN_NAMES.podGroupLabel]: name });
