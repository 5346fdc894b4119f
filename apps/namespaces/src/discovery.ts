import type { V1APIGroupList } from '@kubernetes/client-node';
import { msSince, now } from '@tender/async';
import { messageOf, type KubeClient } from '@tender/kube';
import type { Instant } from '@tender/time';
import { z } from 'zod';
import { mapConcurrently } from './concurrently.js';
import { EmptyKindCache } from './empty-kind-cache.js';
import { kindsOf, rootOf, type GroupVersion, type Kind, type ResourceList } from './kinds.js';

/** Bounds the load, however many namespaces are stuck. */
const MAX_AGE_MS = 2000;
const TIMEOUT_MS = 10_000;

/** Validated, because aggregated API servers write it. Go writes an empty list as null. */
const Resources = z.object({
  resources: z
    .array(
      z.object({ name: z.string().min(1), namespaced: z.boolean(), verbs: z.array(z.string()).nullish() }),
    )
    .nullable(),
});

export interface Discovered {
  readonly kinds: readonly Kind[];
  /** As `GROUP/VERSION: reason`. If there are any, `kinds` may be incomplete. */
  readonly failures: readonly string[];
  readonly emptyKinds: EmptyKindCache;
}

/** Discovers the cluster's kinds. Passes that ask at about the same time share one result. */
export class Discovery {
  private latest?: { readonly startedAt: Instant; readonly result: Promise<Discovered> };
  private next?: Promise<Discovered>;

  constructor(
    private readonly kube: KubeClient,
    private readonly signal: AbortSignal,
  ) {}

  /** The result of a discovery that started no earlier than `moment`. */
  since(moment: Instant): Promise<Discovered> {
    const { latest } = this;
    if (latest && latest.startedAt >= moment && msSince(latest.startedAt) <= MAX_AGE_MS) return latest.result;
    return (this.next ??= Promise.resolve(latest?.result).then(() => {
      this.next = undefined;
      this.latest = { startedAt: now(), result: this.read() };
      return this.latest.result;
    }));
  }

  private async read(): Promise<Discovered> {
    const failures: string[] = [];
    const failing = (what: string) => (error: unknown) => {
      failures.push(`${what}: ${messageOf(error)}`);
      return [];
    };
    const versions = [{ group: '', version: 'v1' }, ...(await this.readGroups().catch(failing('/apis')))];
    const lists = await mapConcurrently(versions, (one) =>
      this.readResources(one).catch(failing(one.group ? `${one.group}/${one.version}` : one.version)),
    );
    return { kinds: kindsOf(lists.flat()), failures, emptyKinds: new EmptyKindCache(this.kube, this.signal) };
  }

  /** Every version, since a resource may be missing from the preferred one, which comes first. */
  private async readGroups(): Promise<GroupVersion[]> {
    const { groups } = await this.get<V1APIGroupList>('/apis');
    return groups.flatMap(({ name, preferredVersion, versions }) => {
      const ordered = new Set([preferredVersion ?? [], versions].flat().map(({ version }) => version));
      return Array.from(ordered, (version) => ({ group: name, version }));
    });
  }

  private async readResources(groupVersion: GroupVersion): Promise<ResourceList> {
    const { data } = Resources.safeParse(await this.get(rootOf(groupVersion)));
    if (!data) throw new Error('the answer is not a list of resources');
    const resources = (data.resources ?? []).map((one) => ({ ...one, verbs: one.verbs ?? [] }));
    return { ...groupVersion, resources };
  }

  private get<T>(path: string): Promise<T> {
    return this.kube.get(path, { signal: this.signal, timeoutMs: TIMEOUT_MS });
  }
}
