import { createHmac, randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { msFromNow, now } from '@tender/async';
import { MAX_BODY_BYTES, type PodBody } from '@tender/contracts';
import { messageOf, type KubeClient } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import { aboutPod, type Logger, type SettingsOf } from '@tender/service';
import { LRUCache } from 'lru-cache';
import { withoutDefaultToken } from './default-token.js';
import {
  tooLarge,
  Unresolved,
  type Content,
  type Lookup,
  type ObjectRef,
  type PodPlacement,
  type PlacedPod,
  type Reference,
  type TokenRef,
} from './inputs.js';
import { readObject, requestToken } from './reads.js';
import { keyOf, referencesOf } from './references.js';
import { renderBody, UNKNOWN_BODY } from './render-body.js';
import type { BODY_SETTINGS } from './settings.js';
import { SharedReads } from './shared-reads.js';

/** A change to one ConfigMap may touch every pod, and the relay must go on answering meanwhile. */
const RENDER_SLICE_MS = 10;
const MAX_PROBLEMS_NAMED = 3;

export interface PodBodiesOptions {
  readonly kube: KubeClient;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly settings: SettingsOf<typeof BODY_SETTINGS>;
  /** What `get` gives for this pod has changed. It is never called from within `track`. */
  readonly onChange: (uid: string) => void;
}

export interface Resolution {
  /** The last good one, as the JSON of a PodBody. Read `bytes` only to send them: they may have to be made again. */
  readonly body?: { readonly hash: string; readonly bytes: Buffer };
  /** Why the pod cannot be resolved now. It holds no secret. */
  readonly problem?: string;
}

interface Tracked {
  pod: PlacedPod;
  /** Computed once: a pod's references never change. */
  readonly references: readonly Reference[];
  isOnHost: boolean;
  rendered?: PodBody;
  resolution: Resolution;
}

/** Resolves what bound pods refer to, as a kubelet would, and keeps it fresh. */
export class PodBodies {
  private readonly pods = new Map<string, Tracked>();
  private readonly stale = new Set<string>();
  private readonly objects: SharedReads<ObjectRef, Content | undefined>;
  private readonly tokens: SharedReads<TokenRef, string>;
  private readonly apiServer: URL;
  /** A plain hash would let whoever sees it test guesses of a secret. */
  private readonly hashKey = randomBytes(32);
  /** By hash. Rendered bodies share the text of a ConfigMap, whereas each one's JSON has a copy. */
  private readonly recentJson = new LRUCache<string, Buffer>({
    maxSize: 2 * MAX_BODY_BYTES,
    sizeCalculation: ({ length }) => length,
  });
  private renderIsDue = false;

  constructor(private readonly options: PodBodiesOptions) {
    const { kube, signal, settings } = options;
    const onChange = (uid: string) => this.markStale(uid);
    const refreshMs = settings.podRefreshInterval;
    this.apiServer = new URL(settings.podApiServer ?? kube.server);
    this.objects = new SharedReads({
      signal,
      onChange,
      read: (one) => readObject(kube, one, { signal, refreshMs }),
    });
    this.tokens = new SharedReads({ signal, onChange, read: (one) => requestToken(kube, one, signal) });
  }

  /** Called at every version of a bound pod. It is cheap when nothing that matters has changed. */
  track({ metadata, spec }: Pod, { ports, hostIP, loan, isOnHost = false }: PodPlacement): void {
    const { uid, namespace, name, labels = {}, annotations = {} } = metadata;
    const pod = {
      metadata: { uid, namespace, name, labels, annotations },
      spec: this.options.settings.podApiServer ? spec : withoutDefaultToken(spec),
      ports,
      hostIP,
      lent: loan.resources,
    };
    const tracked = this.pods.get(uid);
    if (tracked) {
      const mayGetBody = isOnHost && !tracked.isOnHost && !tracked.resolution.body;
      tracked.isOnHost = isOnHost;
      if (!mayGetBody && isDeepStrictEqual(tracked.pod, pod)) return;
      tracked.pod = pod;
    } else {
      const references = referencesOf(pod);
      this.pods.set(uid, { pod, references, isOnHost, resolution: {} });
      for (const reference of references) this.readsOf(reference).use(uid, reference);
    }
    this.markStale(uid);
  }

  forget(uid: string): void {
    const tracked = this.pods.get(uid);
    if (!tracked) return;
    for (const reference of tracked.references) this.readsOf(reference).release(uid, reference);
    if (tracked.resolution.body) this.recentJson.delete(tracked.resolution.body.hash);
    this.pods.delete(uid);
  }

  /** It has neither body nor problem until the first reads have ended. */
  get(uid: string): Resolution | undefined {
    return this.pods.get(uid)?.resolution;
  }

  private readsOf({ kind }: Reference) {
    return (kind === 'token' ? this.tokens : this.objects) as unknown as SharedReads<Reference, unknown>;
  }

  private markStale(uid: string): void {
    this.stale.add(uid);
    this.renderSoon();
  }

  private renderSoon(): void {
    if (this.renderIsDue) return;
    this.renderIsDue = true;
    setImmediate(() => {
      this.renderIsDue = false;
      const deadline = msFromNow(RENDER_SLICE_MS);
      for (const uid of this.stale) {
        if (this.options.signal.aborted) return;
        if (now() > deadline) return this.renderSoon();
        this.stale.delete(uid);
        this.resolve(uid);
      }
    });
  }

  private resolve(uid: string): void {
    const tracked = this.pods.get(uid);
    if (!tracked?.references.every((one) => this.readsOf(one).isReadFor(uid, one))) return;
    const before = tracked.resolution;
    const { body = before.body, problems } = this.render(tracked);

    const blockers = new Set(
      problems.flatMap(({ reference }) => (reference && !body ? keyOf(reference) : [])),
    );
    for (const one of tracked.references) this.readsOf(one).setBlocked(uid, one, blockers.has(keyOf(one)));

    const messages = [...new Set(problems.map(({ message }) => message))];
    const problem = messages.slice(0, MAX_PROBLEMS_NAMED).join('; ') || undefined;
    if (body?.hash === before.body?.hash && problem === before.problem) return;
    if (before.body && before.body.hash !== body?.hash) this.recentJson.delete(before.body.hash);
    tracked.resolution = { body, problem };
    this.options.log.debug({ ...aboutPod(tracked.pod.metadata), problem }, 'resolved the pod');
    this.options.onChange(uid);
  }

  private render(tracked: Tracked): { body?: Resolution['body']; problems: readonly Unresolved[] } {
    const lookup: Lookup = {
      object: (reference) => this.objects.valueOf(reference),
      token: (reference) => this.tokens.valueOf(reference),
    };
    try {
      // After a restart of the relay, only the host has what a running pod was given.
      const previous = tracked.rendered ?? (tracked.isOnHost ? UNKNOWN_BODY : undefined);
      const { body, problems } = renderBody(tracked.pod, lookup, this.apiServer, previous);
      if (!body) return { problems };
      const bytes = toJson(body);
      if (bytes.length > MAX_BODY_BYTES) return { problems: [tooLarge()] };
      const hash = createHmac('sha256', this.hashKey).update(bytes).digest('base64url');
      if (hash === tracked.resolution.body?.hash) return { problems };
      tracked.rendered = body;
      this.recentJson.set(hash, bytes);
      return { body: withLazyBytes(hash, body, this.recentJson), problems };
    } catch (error) {
      return { problems: [new Unresolved(`the pod cannot be resolved: ${messageOf(error)}`)] };
    }
  }
}

const toJson = (body: PodBody) => Buffer.from(JSON.stringify(body));

function withLazyBytes(
  hash: string,
  body: PodBody,
  recentJson: LRUCache<string, Buffer>,
): Resolution['body'] {
  return {
    hash,
    get bytes() {
      const bytes = recentJson.get(hash) ?? toJson(body);
      recentJson.set(hash, bytes);
      return bytes;
    },
  };
}
