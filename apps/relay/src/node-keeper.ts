import { WorkQueue } from '@tender/async';
import { hasCode, ignoring, isTransient, messageOf, path, renewNodeLease } from '@tender/kube';
import type { Node } from '@tender/kube-model';
import { now } from '@tender/service';
import type { Fleet } from './fleet.js';
import type { Host } from './host.js';
import type { RelayContext } from './settings.js';
import { isVirtualNodeOf, newNode, nodePatch, statusPatch, type NodeTerms } from './virtual-node.js';
import { isVacated } from './wanted-set.js';

const WRITERS = 8;
const LEASE_INTERVAL_MS = 10_000;

const nodePath = (name: string) => path`/api/v1/nodes/${name}`;
const isLeaving = (host: Host) => host.source.isLeaving(host);
const roomOf = (host: Host) => host.source.roomOf(host);

/** Keeps each host's virtual Node and its Lease, from the first report until the host has gone. */
export class NodeKeeper {
  private readonly nodes: WorkQueue<Host>;
  private readonly leases: WorkQueue<Host>;
  private readonly renewedAt = new WeakMap<Host, number>();

  constructor(
    private readonly context: RelayContext,
    private readonly fleet: Fleet,
    private readonly terms: NodeTerms,
    private readonly signal: AbortSignal,
  ) {
    const queue = (work: (host: Host) => Promise<void>) =>
      new WorkQueue<Host>({
        concurrency: WRITERS,
        signal,
        work,
        onError: (error, { node }) =>
          context.log.warn({ node }, `could not keep a lent host's Node: ${messageOf(error)}`),
      });
    this.nodes = queue((host) =>
      this.keep(host).then(
        () => this.setTrouble(host, undefined),
        (error: unknown) => this.fail(host, error),
      ),
    );
    this.leases = queue(async ({ object }) => object && renewNodeLease(context.kube, object, signal));
  }

  /** Whether the Node says what the host lends. If not, it will be put right. */
  review(host: Host): boolean {
    const { object } = host;
    const room = roomOf(host);
    const current = !!object && !isLeaving(host) && !this.patchesFor(host, object).some(Boolean);
    if (!current && (object || (room && !isLeaving(host)))) this.nodes.add(host);
    return current;
  }

  /** The Lease says that the relay is there. Whether the host is stands in the Ready condition. */
  renewLeases(): void {
    for (const host of this.fleet.hosts.values()) {
      if (!host.object || now() - (this.renewedAt.get(host) ?? 0) < LEASE_INTERVAL_MS) continue;
      this.renewedAt.set(host, now());
      this.leases.add(host);
    }
  }

  private patchesFor(host: Host, object: Node) {
    const room = roomOf(host);
    return [
      room && nodePatch(host, room, this.terms, object),
      statusPatch(host, room, this.terms, object.status, new Date().toISOString()),
    ] as const;
  }

  private async keep(host: Host): Promise<void> {
    const { kube } = this.context;
    const { signal } = this;
    if (isLeaving(host)) {
      // Pods of a missing Node are collected, and with them the evidence of how they ended.
      if (!host.object || !isVacated(host)) return;
      await kube
        .delete(nodePath(host.node), { preconditions: { uid: host.object.metadata.uid } }, { signal })
        .catch(ignoring(404, 409));
      return;
    }
    const object = host.object ?? (await this.create(host));
    if (!object) return;
    const { uid, resourceVersion } = object.metadata;
    const [patch, status] = this.patchesFor(host, object);
    // One write a turn. Its watch event, or that of whatever it conflicts with, brings the next.
    const write = (at: string, body: object) =>
      kube.patch(at, 'merge', body, { signal }).catch(ignoring(404, 409));
    if (patch)
      await write(nodePath(host.node), { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } });
    else if (status)
      await write(`${nodePath(host.node)}/status`, { metadata: { uid, resourceVersion }, status });
  }

  private async create(host: Host): Promise<Node | undefined> {
    const { kube, settings } = this.context;
    const { signal, terms } = this;
    const room = roomOf(host);
    if (!room) return undefined;
    const status = statusPatch(host, room, terms, undefined, new Date().toISOString());
    const created = await kube
      .create<Node>('/api/v1/nodes', { ...newNode(host, room, terms), status }, { signal })
      .catch(ignoring(409));
    this.renewedAt.delete(host);
    if (created) return created;
    const existing = await kube.get<Node>(nodePath(host.node), { signal });
    if (!isVirtualNodeOf(existing, settings.schedulerName))
      throw new NameTakenError(`the cluster has another Node named ${host.node}`);
    return existing;
  }

  private fail(host: Host, error: unknown): never {
    if (error instanceof NameTakenError || !(isTransient(error) || hasCode(error, 404)))
      this.setTrouble(host, messageOf(error));
    throw error;
  }

  private setTrouble(host: Host, trouble: string | undefined): void {
    if (host.troubles.node === trouble) return;
    host.troubles.node = trouble;
    this.fleet.touch(host);
  }
}

class NameTakenError extends Error {}
