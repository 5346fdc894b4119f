import type { HostReport, InvitationRecord } from '@tender/contracts';
import type { Instant } from '@tender/time';

/**
 * `unheard`: this relay has had no report yet. `silent`: it takes no new pods. `lost`: its pods are marked Failed.
 * A host that has reported `gone` stays `live`, because nothing changes after its last report.
 */
export type Contact = 'unheard' | 'live' | 'silent' | 'lost';

/** The part of a `Host` that its source reads. */
export interface HostStatus {
  readonly node: string;
  readonly contact: Contact;
  readonly invitation?: Pick<InvitationRecord, 'expiresAt' | 'namespaces' | 'addresses'>;
  readonly report?: HostReport;
  readonly inSync: boolean;
  readonly errors: { readonly message?: string; readonly node?: string };
  readonly backoffUntil: Instant;
}
