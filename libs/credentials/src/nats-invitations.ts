import { configMapOfRecord, HostName, type Invitation, type InvitationRecord } from '@tender/contracts';
import { hasCode, ignoring } from '@tender/kube';
import {
  draftInvitation,
  recordPath,
  recordsPath,
  type HostInCluster,
  type InvitationTerms,
} from './invitation-records.js';
import { accessNats, announceRevocations } from './nats-access.js';
import { admitHost } from './nats-issuer.js';
import { markRevoked, recordUser } from './nats-users.js';

export interface InvitedHost extends HostInCluster {
  /** Where `startNats` ran. */
  readonly dataDir: string;
}

/** Makes a credential for one host, records it in the cluster, and revokes any earlier one of that name. */
export async function inviteHost(host: InvitedHost & InvitationTerms): Promise<Invitation> {
  const { dataDir, node } = host;
  checkName(node);
  const access = accessNats(dataDir);
  const { terms, addresses, expires } = await draftInvitation(host);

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

async function writeRecord(host: InvitedHost, record: InvitationRecord): Promise<void> {
  const configMap = configMapOfRecord(record);
  try {
    await host.kube.create(recordsPath(host), configMap);
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    await host.kube.replace(recordPath(host), configMap);
  }
}
