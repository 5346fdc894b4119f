import { Bus, pack } from '@tender/bus';
import {
  configMapOfRecord,
  INVITATION_ANSWER_VERSION,
  invitationRecordName,
  InvitationSpec,
  type InviteAnswer,
  type InviteSpec,
  type RevokeAnswer,
} from '@tender/contracts';
import {
  draftInvitation,
  hostsAccountOf,
  HostSigner,
  readIssuer,
  readKeysFile,
  verifyHostKeyProof,
  type NatsIssuer,
  type NatsKeys,
} from '@tender/credentials';
import { messageOf } from '@tender/kube';
import { UsageError } from '@tender/service';
import type { GatewayContext } from '../settings.js';
import { AccountPublisher } from './account-publisher.js';
import { ConfigMaps } from './config-maps.js';
import { IssuedKeysStore } from './issued-keys-store.js';
import { withIssued, withRevoked } from './issued-keys.js';

/** Invites and revokes hosts. It sees only their public keys. */
export class InvitationHandler {
  private readonly configMaps: ConfigMaps;
  private readonly store: IssuedKeysStore;
  private readonly publisher: AccountPublisher;

  /** Undefined if the gateway has no keys. */
  static async open(context: GatewayContext): Promise<InvitationHandler | undefined> {
    const { natsKeysFile, natsIssuerFile } = context.settings;
    if (!natsKeysFile) return undefined;
    if (!natsIssuerFile) throw new UsageError('--nats-keys-file needs --nats-issuer-file');
    const keys = readKeysFile(natsKeysFile);
    const issuer = readIssuer(natsIssuerFile);
    if (![hostsAccountOf(keys).seed, keys.account.seed].includes(issuer.seed))
      throw new UsageError('--nats-keys-file and --nats-issuer-file are for different accounts');
    const options = { ...context.bus.options, user: keys.system.user, log: context.log };
    const system = await Bus.connect(options).catch((cause: unknown) => {
      throw new Error(`cannot use NATS with --nats-keys-file: ${messageOf(cause)}`, { cause });
    });
    return new InvitationHandler(context, keys, issuer, system);
  }

  private constructor(
    private readonly context: GatewayContext,
    private readonly keys: NatsKeys,
    private readonly issuer: NatsIssuer,
    private readonly system: Bus,
  ) {
    this.configMaps = new ConfigMaps(context.kube, context.settings.leaseNamespace);
    this.store = new IssuedKeysStore(this.configMaps, keys);
    this.publisher = new AccountPublisher(system, keys, this.store);
    void this.publisher.keepPublishing(context.log, context.signal);
  }

  async answer(given: unknown): Promise<string> {
    const { data: spec, error } = InvitationSpec.safeParse(given);
    if (error)
      throw new Error(error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
    const answer = await (spec.action === 'Invite' ? this.invite(spec) : this.revoke(spec.node));
    this.context.log.info(
      { node: spec.node },
      spec.action === 'Invite' ? 'invited a host' : 'revoked a host',
    );
    return pack(INVITATION_ANSWER_VERSION, answer);
  }

  close(): Promise<void> {
    return this.system.close();
  }

  private async invite(spec: InviteSpec): Promise<InviteAnswer> {
    const { node, publicKey: user } = spec;
    const { kube, settings } = this.context;
    const { schedulerName, leaseNamespace } = settings;
    const host = { ...spec, kube, schedulerName, leaseNamespace, expiresInMs: spec.expiresInSeconds * 1000 };
    if (!verifyHostKeyProof(host, user, spec.proof))
      throw new Error('the proof is not a signature of that key');
    const { terms, addresses, expires } = await draftInvitation(host);
    // Read before the keys change, so that of two concurrent invitations, neither works under the other's
    // terms.
    const version = await this.configMaps.versionOf(invitationRecordName(schedulerName, node));
    const { salt } = await this.store.update((old) => withIssued(old, this.keyOf(node), user, expires));
    // Revoke the previous credential first, so that the new terms never apply to it.
    await this.publisher.publish();
    if (!(await this.configMaps.put(configMapOfRecord({ ...terms, addresses, user }), version)))
      throw new Error(`someone else invited or revoked ${node} at the same time; try again`);
    const jwt = await new HostSigner(this.keys, salt).userJwt(host, user, expires);
    return { ...terms, nats: { url: this.issuer.url, ca: this.issuer.ca, jwt } };
  }

  /** Every step is taken each time, so that a repeat finishes an interrupted attempt. */
  private async revoke(node: string): Promise<RevokeAnswer> {
    const key = this.keyOf(node);
    const { issued } = await this.store.update((old) => withRevoked(old, key));
    await this.publisher.publish();
    const hadRecord = await this.configMaps.delete(
      invitationRecordName(this.context.settings.schedulerName, node),
    );
    return { wasInvited: hadRecord || key in issued };
  }

  private keyOf(node: string): string {
    return `${this.context.settings.schedulerName}/${node}`;
  }
}
