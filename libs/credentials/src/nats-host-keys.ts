import { createHmac } from 'node:crypto';
import {
  createUser,
  decode,
  encodeAccount,
  fromPublic,
  fromSeed,
  type Account,
  type RevocationList,
} from '@nats-io/jwt';
import { Codec } from '@nats-io/nkeys/lib/codec.js';
import { Prefix } from '@nats-io/nkeys';
import { hostRights, type NamedHost } from './nats-issuer.js';
import { accountJwt, signUserKey, type NatsKeys } from './nats-keys.js';

// For a NATS whose configuration holds no revocations. There, hosts are signed by a key of their own, which a
// server learns of only together with the revocations. So one that has lost its disk admits no revoked host.

const statementOf = ({ schedulerName, node }: NamedHost) =>
  Buffer.from(`tender invite ${schedulerName}/${node}`);

/** A new key pair, and its signature under the host's name. */
export function makeHostKey(host: NamedHost): { publicKey: string; seed: string; proof: string } {
  const pair = createUser();
  return {
    publicKey: pair.getPublicKey(),
    seed: Buffer.from(pair.getSeed()).toString(),
    proof: Buffer.from(pair.sign(statementOf(host))).toString('base64'),
  };
}

export function provesHostKey(host: NamedHost, publicKey: string, proof: string): boolean {
  try {
    return fromPublic(publicKey).verify(statementOf(host), Buffer.from(proof, 'base64'));
  } catch {
    // The key's checksum or the signature's length is wrong.
    return false;
  }
}

/** Signs hosts with a key that follows from the account's and the salt, and so need not be kept anywhere. */
export class HostSigner {
  private readonly seed: Uint8Array;

  constructor(
    private readonly keys: NatsKeys,
    salt: string,
  ) {
    const secret = createHmac('sha256', keys.account.seed).update(`tender hosts ${salt}`).digest();
    this.seed = Codec.encodeSeed(Prefix.Account, secret);
  }

  /** `expires` is in seconds since 1970. */
  userJwt(host: NamedHost, publicKey: string, expires: number): Promise<string> {
    const rights = { ...hostRights(host), issuer_account: this.keys.account.id };
    return signUserKey(Buffer.from(this.seed).toString(), publicKey, host.node, rights, expires);
  }

  /** The account as a server must know it to admit these hosts. */
  async accountJwt(revocations: RevocationList): Promise<string> {
    const { name, sub, nats } = decode<Account>(await accountJwt(this.keys, revocations));
    const account = { ...nats, signing_keys: [fromSeed(this.seed).getPublicKey()] };
    return encodeAccount(name, sub, account, { signer: this.keys.operator.seed });
  }
}
