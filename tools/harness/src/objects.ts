import assert from 'node:assert/strict';
import type { CoreV1Event, V1APIResourceList } from '@kubernetes/client-node';
import { ignoring, listAll, path, podPath, type KubeClient } from '@tender/kube';
import { conditionOf, type Pod, type Stored } from '@tender/kube-model';
import { pod } from './builders.js';
import { eventually } from './eventually.js';

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly [field: string]: unknown;
  };
  readonly status?: object;
  readonly [field: string]: unknown;
}

/** A pod is named as `NAME` in the default namespace, or as `NAMESPACE/NAME`. */
export type Target = { readonly pod: string } | { readonly node: string } | { readonly path: string };

export function pathOf(target: Target): string {
  if ('path' in target) return target.path;
  if ('node' in target) return path`/api/v1/nodes/${target.node}`;
  const [name = '', namespace = 'default'] = target.pod.split('/').reverse();
  return podPath({ namespace, name });
}

/** Reads and writes any object, as a user with kubectl would. */
export class Objects {
  constructor(readonly kube: KubeClient) {}

  /** In order. Where one has a `status`, that is written too. */
  async create(...manifests: Manifest[]): Promise<void> {
    for (const manifest of manifests) {
      const collection = await this.collectionOf(manifest);
      await this.kube.create(collection, manifest);
      // A Node alone keeps the status that it is created with.
      if (manifest.status && manifest.kind !== 'Node')
        await this.patchStatus({ path: collection + path`/${manifest.metadata.name}` }, manifest.status);
      if (manifest.kind === 'PriorityClass') await this.awaitAdmission(manifest);
    }
  }

  async patch(target: Target, patch: object): Promise<void> {
    await this.kube.patch(pathOf(target), 'merge', patch);
  }

  async patchStatus(target: Target, status: object): Promise<void> {
    await this.kube.patch(`${pathOf(target)}/status`, 'merge', { status });
  }

  async delete(target: Target, gracePeriodSeconds = 0): Promise<void> {
    await this.kube.delete(pathOf(target), { gracePeriodSeconds });
  }

  pod(name: string): Promise<Pod> {
    return this.kube.get(pathOf({ pod: name }));
  }

  findPod(name: string): Promise<Pod | undefined> {
    return this.pod(name).catch(ignoring(404));
  }

  pods(): Promise<Pod[]> {
    return listAll(this.kube, '/api/v1/pods');
  }

  /** The message of the pod's PodScheduled condition. */
  async reasonOf(name: string): Promise<string | undefined> {
    return conditionOf(await this.pod(name), 'PodScheduled')?.message;
  }

  /** Those of the pod that has this name now, and not of an earlier namesake. */
  async eventsOf(name: string): Promise<Stored<CoreV1Event>[]> {
    const { namespace, uid } = (await this.pod(name)).metadata;
    return listAll(this.kube, path`/api/v1/namespaces/${namespace}/events`, {
      fieldSelector: `involvedObject.uid=${uid}`,
    });
  }

  async collectionOf({ apiVersion, kind, metadata }: Manifest): Promise<string> {
    const group = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const { resources } = await this.kube.get<V1APIResourceList>(group);
    const resource = resources.find((one) => one.kind === kind && !one.name.includes('/'));
    assert(resource, `${apiVersion} has no kind ${kind}`);
    const scope = resource.namespaced ? path`/namespaces/${metadata.namespace ?? 'default'}` : '';
    return `${group}${scope}/${resource.name}`;
  }

  /** Admission reads PriorityClasses from a cache, which may lack this one or hold an earlier namesake. */
  private async awaitAdmission({ metadata, value }: Manifest): Promise<void> {
    const trial = pod('admission-trial', { priorityClassName: metadata.name });
    await eventually(async () => {
      const admitted = await this.kube.create<Pod>('/api/v1/namespaces/default/pods', trial, {
        query: { dryRun: 'All' },
      });
      assert.equal(admitted.spec.priority, value);
    });
  }
}
