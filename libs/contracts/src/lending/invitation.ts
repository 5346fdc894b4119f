import { z } from 'zod';
import type { ConfigMap } from '@tender/kube-model';
import { formatOf, refuseNewerFormat } from '../format.js';
import { NAMES } from '../names.js';
import { ObjectName } from '../pod-ref.js';
import { HostName } from './loan.js';
import { MAX_NAMESPACES_A_HOST } from './offers.js';

const Terms = z.object({
  format: z.literal(1),
  schedulerName: ObjectName,
  node: HostName,
  expiresAt: z.iso.datetime(),
  /** Absent means every namespace. */
  namespaces: z.array(ObjectName).min(1).max(MAX_NAMESPACES_A_HOST).optional(),
});

/** What `tender invite` prints and `tender lend` reads. The seed is a secret. */
export const Invitation = Terms.extend({
  nats: z.object({ url: z.string(), ca: z.string().optional(), jwt: z.string(), seed: z.string() }),
});
export type Invitation = z.infer<typeof Invitation>;

/** The cluster's own copy, without the secret. The relay serves a host only while it has one. */
export const InvitationRecord = Terms.extend({
  /** The public key of the host's NATS user. */
  user: z.string().max(128),
  /**
   * The ranges in which the host's reported address must lie, so an empty list allows none. Every new record has
   * a list. One without it was issued for any ordinary address.
   */
  addresses: z
    .array(z.union([z.cidrv4(), z.cidrv6()]))
    .max(64)
    .optional(),
});
export type InvitationRecord = z.infer<typeof InvitationRecord>;

const KEY = 'invitation.json';

export const invitationRecordName = (schedulerName: string, node: string) => `${schedulerName}.host.${node}`;

/** Records are ConfigMaps in the namespace of the Leases. */
export function configMapOfRecord(record: InvitationRecord) {
  return {
    metadata: {
      name: invitationRecordName(record.schedulerName, record.node),
      labels: { [NAMES.invitationLabel]: record.schedulerName },
    },
    data: { [KEY]: JSON.stringify(record) },
  };
}

/** Throws if the record is damaged, and NewerFormatError if it is of a newer format. */
export function recordOfConfigMap({ data }: Pick<ConfigMap, 'data'>): InvitationRecord {
  const value: unknown = JSON.parse(data?.[KEY] ?? '');
  refuseNewerFormat({ what: 'the invitation', found: formatOf(value), supported: Terms.shape.format.value });
  return InvitationRecord.parse(value);
}
