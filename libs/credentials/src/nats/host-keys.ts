import { createUser, fromPublic, type RevocationList } from '@nats-io/jwt';
import { accountJwts, hostsAccountOf, secondAfter, type AccountJwts } from './accounts.js';
import { hostPermissions, type NamedHost } from './issuer.js';
import { deriveAccountSeed, keyPairOf, signUserKey, type NatsKeys } from './keys.js';

// For a NATS whose configuration holds no revocations. Hosts are signed by a separate signing key, which a
// server learns only together with the revocations. So a server that has lost its disk admits no revoked host.

const proofPayload = ({ schedulerName, node }: NamedHost) =>
  Buffer.from(`tender invite ${schedulerName}/${node}`);

/** A new key pair, and its signature under the host's name. */
export function makeHostKey(host: NamedHost): { publicKey: string; seed: string; proof: string } {
  const pair = createUser();
  return {
    publicKey: pair.getPublicKey(),
    seed: Buffer.from(pair.getSeed()).toString(),
    proof: Buffer.from(pair.sign(proofPayload(host))).toString('base64'),
  };
}

export function verifyHostKeyProof(host: NamedHost, publicKey: string, proof: string): boolean {
  try {
    return fromPublic(publicKey).verify(proofPayload(host), Buffer.from(proof, 'base64'));
  } catch {
    // The key's checksum or the signature's length is wrong.
    return false;
  }
}

/** Signs hosts with a key derived from the account's seed and the salt, so the key is never stored. */
export class HostSigner {
  private readonly seed: string;

  constructor(
    private readonly keys: NatsKeys,
    salt: string,
  ) {
    this.seed = deriveAccountSeed(keys.account.seed, `tender hosts ${salt}`);
  }

  /** `expires` is in seconds since 1970. */
  userJwt(host: NamedHost, publicKey: string, expires: number): Promise<string> {
    const rights = { ...hostPermissions(host), issuer_account: hostsAccountOf(this.keys).id };
    return signUserKey(this.seed, publicKey, host.node, rights, expires);
  }

  /**
   * The account JWTs that a server needs to admit these hosts. Servers that compare their copies keep the one issued
   * later, to the second, and either on a tie. So they are dated after the one that they replace, whatever the clock says.
   */
  accountJwts(revocations: RevocationList, replaced?: string): Promise<AccountJwts> {
    const issuedAt = Math.max(Math.floor(Date.now() / 1000), replaced ? secondAfter(replaced) : 0);
    return accountJwts(this.keys, { revocations, signingKey: keyPairOf(this.seed).getPublicKey(), issuedAt });
  }
}
