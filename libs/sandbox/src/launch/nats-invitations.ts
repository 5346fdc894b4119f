import {
  configMapOfRecord,
  HostName,
  InvitationRecord,
  invitationRecordName,
  NAMES,
  type Invitation,
  type Node,
} from '@tender/contracts';
import { hasCode, ignoring, path, type KubeClient } from '@tender/kube';
import { accessNats, announceRevocations } from './nats-access.js';
import { admitHost } from './nats-issuer.js';
import { markRevoked, recordUser } from './nats-users.js';

const DEFAULT_LIFE_MS = 30 * 24 * 60 * 60 * 1000;

export interface InvitedHost {
  /** Where `startNats` ran. */
  readonly dataDir: string;
  readonly kube: KubeClient;
  readonly schedulerName: string;
  readonly leaseNamespace: string;
  readonly node: string;
}

export interface InvitationTerms {
  /** By default 30 days. */
  readonly expiresInMs?: number;
  readonly namespaces?: readonly string[];
  /** In CIDR notation. */
  readonly addresses?: readonly string[];
}

/** Makes a credential for one host, records it in the cluster, and revokes any earlier one of that name. */
export async function inviteHost(host: InvitedHost & InvitationTerms): Promise<Invitation> {
  const { dataDir, schedulerName, node, expiresInMs = DEFAULT_LIFE_MS } = host;
  checkName(node);
  const expires = Math.ceil((Date.now() + expiresInMs) / 1000);
  const { addresses, ...terms } = InvitationRecord.omit({ user: true }).parse({
    format: 1,
    schedulerName,
    node,
    expiresAt: new Date(expires * 1000).toISOString(),
    namespaces: host.namespaces,
    addresses: host.addresses,
  });
  const access = accessNats(dataDir);
  await refuseRealNode(host);

  const issuer = { seed: access.keys.account.seed, url: access.advertisedUrl, ca: access.local.ca };
  const { id, nats } = await admitHost(issuer, host, expires);
  recordUser(dataDir, node, id, expires);
  // The earlier holder goes first, so that the new terms never apply to it.
  if (markRevoked(dataDir, node, id)) await announceRevocations(access);
  await writeRecord(host, { ...terms, addresses, user: id });
  return { ...terms, nats };
}

/** Cuts the host off for good and deletes its record. Says whether it had a credential or a record. */
export async function revokeHost(host: InvitedHost): Promise<boolean> {
  const { dataDir, kube, node } = host;
  checkName(node);
  const access = accessNats(dataDir);
  const hadUser = markRevoked(dataDir, node);
  // Always, so that a repeat finishes an interrupted attempt. And first, since it needs no API server.
  await announceRevocations(access);
  const deleted = await kube.delete(recordPath(host)).catch(ignoring(404));
  return hadUser || deleted !== undefined;
}

/** The name becomes part of subjects and of a path. */
function checkName(node: string): void {
  if (!HostName.safeParse(node).success)
    throw new Error(`${JSON.stringify(node)} is not a host's name: a DNS name of at most 63 characters`);
}

async function refuseRealNode({ kube, node }: InvitedHost): Promise<void> {
  const existing = await kube.get<Node>(path`/api/v1/nodes/${node}`).catch(ignoring(404));
  const labels = existing?.metadata.labels ?? {};
  if (existing && (labels[NAMES.lent] !== 'true' || labels[NAMES.sourceLabel]))
    throw new Error(`${node} is a Node of the cluster, and not a lent host. Choose another name.`);
}

async function writeRecord(host: InvitedHost, record: InvitationRecord): Promise<void> {
  const configMap = configMapOfRecord(record);
  try {
    await host.kube.create(recordsPath(host), configMap);
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    await host.kube.replace(recordPath(host), configMap);
  }
}

const recordsPath = ({ leaseNamespace }: InvitedHost) =>
  path`/api/v1/namespaces/${leaseNamespace}/configmaps`;
const recordPath = (host: InvitedHost) =>
  recordsPath(host) + path`/${invitationRecordName(host.schedulerName, host.node)}`;
