import type { V1Pod } from '@kubernetes/client-node';
import { nodeName, podName } from '../objects.js';
import { templateOf } from '../real-objects.js';
import { REPLICAS, RESIDENT, RESIDENTS_A_NODE, type Resources } from '../workloads.js';

/** A pod that runs from before, and is not timed. Its set is one of those that no timed pod has. */
export function newResident(index: number): V1Pod {
  const { metadata, spec } = templateOf(1_000_000 + Math.floor(index / REPLICAS), RESIDENT);
  const node = nodeName(Math.floor(index / RESIDENTS_A_NODE));
  return { metadata: { ...metadata, name: `ahead-${index}` }, spec: { ...spec, nodeName: node } };
}

/** Deployments and Jobs in turn. Their pods' names start with that of the set's first pod. */
export function newController(set: number, replicas: number, requests: Resources) {
  const template = templateOf(set, requests);
  const metadata = { name: podName(set * REPLICAS) };
  if (set % 2 === 0) {
    const spec = { replicas, selector: { matchLabels: template.metadata?.labels }, template };
    return { path: '/apis/apps/v1/namespaces/default/deployments', object: { metadata, spec } };
  }
  const job = { ...template, spec: { ...template.spec, restartPolicy: 'Never' } };
  const spec = { parallelism: replicas, completions: replicas, template: job };
  return { path: '/apis/batch/v1/namespaces/default/jobs', object: { metadata, spec } };
}
