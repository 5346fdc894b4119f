import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { formatOf, NewerFormatError, refuseNewerFormat } from '@tender/contracts';
import { HostSigner, type NatsKeys } from '@tender/credentials';
import type { ConfigMaps } from './config-maps.js';
import { Register, REGISTER_FORMAT, withoutExpired } from './register.js';

const REGISTER = 'register.json';
const ACCOUNT = 'account.jwt';
const MAX_CONFLICTS = 10;

interface Stored {
  readonly version: string;
  readonly register: Register;
  /** Stored, so that every gateway announces the same bytes, and NATS takes a repeat for no change. */
  readonly accountJwt: string;
}

/** The register's lasting home. It belongs to the NATS account, which several schedulers may share. */
export class RegisterStore {
  private readonly name: string;
  private last?: Stored;

  constructor(
    private readonly configMaps: ConfigMaps,
    private readonly keys: NatsKeys,
  ) {
    this.name = `tender.keys.${keys.account.id.toLowerCase()}`;
  }

  /** As the API server has it now. There is none before the first invitation. */
  async read(): Promise<Stored | undefined> {
    const { last } = this;
    const version = await this.configMaps.versionOf(this.name);
    if (!version) return undefined;
    if (version === last?.version) return last;
    const configMap = await this.configMaps.get(this.name);
    return (this.last = configMap && this.parse(configMap.metadata.resourceVersion, configMap.data));
  }

  /** Applies `change` to the newest register, and gives the register that it was applied to. */
  async update(change: (register: Register) => Register): Promise<Register> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const stored = await this.read();
      const fresh: Register = { format: REGISTER_FORMAT, salt: randomUUID(), issued: {}, revoked: {} };
      const before = withoutExpired(stored?.register ?? fresh, Date.now());
      const after = change(before);
      const accountJwt =
        stored && isDeepStrictEqual(after.revoked, stored.register.revoked)
          ? stored.accountJwt
          : await new HostSigner(this.keys, after.salt).accountJwt(after.revoked);
      const data = { [REGISTER]: JSON.stringify(after), [ACCOUNT]: accountJwt };
      if (await this.configMaps.put({ metadata: { name: this.name }, data }, stored?.version)) return before;
    }
    throw new Error('too many hosts are being invited at once; try again');
  }

  private parse(version: string, data: Readonly<Record<string, string>> = {}): Stored {
    const what = `the ConfigMap ${this.name}`;
    try {
      const value: unknown = JSON.parse(data[REGISTER] ?? '');
      refuseNewerFormat({ what, found: formatOf(value), supported: REGISTER_FORMAT });
      const accountJwt = data[ACCOUNT];
      if (!accountJwt) throw new Error(`it has no ${ACCOUNT}`);
      return { version, accountJwt, register: Register.parse(value) };
    } catch (cause) {
      if (cause instanceof NewerFormatError) throw cause;
      throw new Error(`${what} is damaged`, { cause });
    }
  }
}
