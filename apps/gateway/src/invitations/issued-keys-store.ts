import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { formatOf, NewerFormatError, refuseNewerFormat } from '@tender/contracts';
import { HostSigner, type AccountJwts, type NatsKeys } from '@tender/credentials';
import type { ConfigMaps } from './config-maps.js';
import { ISSUED_KEYS_FORMAT, IssuedKeys, withoutExpired } from './issued-keys.js';

const ISSUED_KEYS_FILE = 'register.json';
const ACCOUNT_JWT_FILE = 'account.jwt';
const HOSTS_JWT_FILE = 'hosts.jwt';
const MAX_CONFLICTS = 10;

interface Stored {
  readonly version: string;
  readonly issuedKeys: IssuedKeys;
  /** Stored so that every gateway pushes the same bytes, and NATS treats a repeat as no change. */
  readonly accountJwt: string;
  /** A ConfigMap from before the hosts had an account lacks it. */
  readonly hostsJwt?: string;
}

/** Keeps the issued keys in a ConfigMap for each NATS account, which several schedulers may share. */
export class IssuedKeysStore {
  private readonly name: string;
  private last?: Stored;

  constructor(
    private readonly configMaps: ConfigMaps,
    private readonly keys: NatsKeys,
  ) {
    this.name = `tender.keys.${keys.account.id.toLowerCase()}`;
  }

  /** As the API server has them now. There are none before the first invitation. */
  async read(): Promise<AccountJwts | undefined> {
    const stored = await this.readStored();
    if (!stored) return undefined;
    if (stored.hostsJwt) return { services: stored.accountJwt, hosts: stored.hostsJwt };
    await this.update((unchanged) => unchanged);
    return this.read();
  }

  private async readStored(): Promise<Stored | undefined> {
    const { last } = this;
    const version = await this.configMaps.versionOf(this.name);
    if (!version) return undefined;
    if (version === last?.version) return last;
    const configMap = await this.configMaps.get(this.name);
    return (this.last = configMap && this.parse(configMap.metadata.resourceVersion, configMap.data));
  }

  /**
   * Applies `change` to the latest stored value, retrying on conflict. Returns the value from before the
   * change.
   */
  async update(change: (issuedKeys: IssuedKeys) => IssuedKeys): Promise<IssuedKeys> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const stored = await this.readStored();
      const fresh: IssuedKeys = { format: ISSUED_KEYS_FORMAT, salt: randomUUID(), issued: {}, revoked: {} };
      const before = withoutExpired(stored?.issuedKeys ?? fresh, Date.now());
      const after = change(before);
      const jwts =
        stored?.hostsJwt && isDeepStrictEqual(after.revoked, stored.issuedKeys.revoked)
          ? { services: stored.accountJwt, hosts: stored.hostsJwt }
          : await new HostSigner(this.keys, after.salt).accountJwts(after.revoked, stored?.accountJwt);
      const data = {
        [ISSUED_KEYS_FILE]: JSON.stringify(after),
        [ACCOUNT_JWT_FILE]: jwts.services,
        [HOSTS_JWT_FILE]: jwts.hosts,
      };
      if (await this.configMaps.put({ metadata: { name: this.name }, data }, stored?.version)) return before;
    }
    throw new Error('too many hosts are being invited at once; try again');
  }

  private parse(version: string, data: Readonly<Record<string, string>> = {}): Stored {
    const what = `the ConfigMap ${this.name}`;
    try {
      const value: unknown = JSON.parse(data[ISSUED_KEYS_FILE] ?? '');
      refuseNewerFormat({ what, found: formatOf(value), supported: ISSUED_KEYS_FORMAT });
      const accountJwt = data[ACCOUNT_JWT_FILE];
      if (!accountJwt) throw new Error(`it has no ${ACCOUNT_JWT_FILE}`);
      return { version, accountJwt, hostsJwt: data[HOSTS_JWT_FILE], issuedKeys: IssuedKeys.parse(value) };
    } catch (cause) {
      if (cause instanceof NewerFormatError) throw cause;
      throw new Error(`${what} is damaged`, { cause });
    }
  }
}
