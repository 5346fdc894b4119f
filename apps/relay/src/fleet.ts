import {
  hasEnded,
  invitationRecordName,
  NAMES,
  readTaskRecord,
  recordOfConfigMap,
  type ConfigMap,
  type InvitationRecord,
  type Node,
  type Pod,
} from '@tender/contracts';
import { Catalog } from '@tender/placement';
import { Host } from './host.js';

export interface FleetOptions {
  readonly schedulerName: string;
  readonly epoch: number;
  readonly hostTimeout: number;
  readonly onChange: () => void;
  readonly onPodGone: (uid: string) => void;
  readonly onDamagedInvitation: (name: string) => void;
}

/** The hosts that are invited or still have a Node or a launched pod, and their pods. It has no clock and does no I/O. */
export class Fleet {
  readonly hosts = new Map<string, Host>();
  readonly nodes = new Catalog<Node, Node>({
    read: withoutBookkeeping,
    onChange: (name, object) => this.update(name, (host) => (host.object = object)),
  });
  readonly invitations = new Catalog<ConfigMap, InvitationRecord | 'damaged'>({
    read: readInvitation,
    onChange: (key, record) => this.setInvitation(key, record),
  });
  private readonly changed = new Set<Host>();
  private readonly podHosts = new Map<string, Host>();

  constructor(private readonly options: FleetOptions) {}

  hostOfPod(uid: string): Host | undefined {
    return this.podHosts.get(uid);
  }

  observePod(pod: Pod): void {
    const { nodeName = '' } = pod.spec;
    // Its host may have lost both Node and invitation while no relay ran.
    if (!this.hosts.has(nodeName) && !this.wasLaunched(pod)) return;
    const host = this.hostNamed(nodeName);
    host.observePod(withoutBookkeeping(pod));
    this.podHosts.set(pod.metadata.uid, host);
    this.touch(host);
  }

  forgetPod(uid: string): void {
    const host = this.podHosts.get(uid);
    if (!host) return;
    this.podHosts.delete(uid);
    host.pods.delete(uid);
    this.options.onPodGone(uid);
    this.touch(host);
  }

  /** `heardMs` is the time since the last call in which a host's message would have arrived. */
  pass(heardMs: number, now: number): void {
    for (const host of this.hosts.values()) {
      const expired = host.invitation && Date.parse(host.invitation.expiresAt) <= now;
      const rested = host.restsUntil > 0 && host.restsUntil <= now;
      if (expired) host.invitation = undefined;
      if (rested) host.restsUntil = 0;
      if (host.listen(heardMs) || expired || rested) this.touch(host);
      if (!host.invitation && !host.object && host.pods.size === 0) this.hosts.delete(host.node);
    }
  }

  touch(host: Host): void {
    this.changed.add(host);
    this.options.onChange();
  }

  takeChanged(): Host[] {
    const hosts = [...this.changed];
    this.changed.clear();
    return hosts;
  }

  private setInvitation(key: string, record: InvitationRecord | 'damaged' | undefined): void {
    const node = key.slice(
      key.indexOf('/') + 1 + invitationRecordName(this.options.schedulerName, '').length,
    );
    const damaged = record === 'damaged' || (!!record && record.node !== node);
    if (damaged) this.options.onDamagedInvitation(key);
    this.update(node, (host) =>
      Object.assign(host, { invitationDamaged: damaged, invitation: damaged ? host.invitation : record }),
    );
  }

  private update(node: string, change: (host: Host) => void): void {
    const host = this.hostNamed(node);
    change(host);
    this.touch(host);
  }

  private hostNamed(node: string): Host {
    const host = this.hosts.get(node) ?? new Host(node, this.options.epoch, this.options.hostTimeout);
    this.hosts.set(node, host);
    return host;
  }

  private wasLaunched(pod: Pod): boolean {
    if (pod.spec.schedulerName !== this.options.schedulerName || hasEnded(pod)) return false;
    const record = readTaskRecord(pod.metadata.uid, pod.metadata.annotations);
    return !!record && 'taskId' in record;
  }
}

export const virtualNodeSelector = (schedulerName: string) =>
  `${NAMES.lent}=true,${NAMES.schedulerLabel}=${schedulerName}`;

function readInvitation(configMap: ConfigMap): InvitationRecord | 'damaged' {
  try {
    return recordOfConfigMap(configMap);
  } catch {
    return 'damaged';
  }
}

function withoutBookkeeping<T extends Node | Pod>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
