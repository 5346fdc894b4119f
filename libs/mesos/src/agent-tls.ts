import { lookupService } from 'node:dns/promises';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';

/** Current name first. See libprocess's openssl.cpp. */
const PREFIXES = ['LIBPROCESS_SSL_', 'SSL_'];
/** Mesos's own verification of a server is on with any of these. */
const VERIFYING = ['VERIFY_SERVER_CERT', 'VERIFY_CERT', 'REQUIRE_CLIENT_CERT', 'REQUIRE_CERT'];
/** OpenSSL finds an authority in a folder by the hash of its subject. */
const HASHED_NAME = /^[0-9a-f]{8}\.\d+$/;

/** In PEM. The key is a secret. */
export interface AgentTls {
  readonly cert?: string;
  readonly key?: string;
  /** Absent means the system's authorities. */
  readonly ca?: string[];
  readonly verify: boolean;
}

/** The TLS that Mesos's own executor library would use in this environment, if any. */
export function readAgentTls(env: NodeJS.ProcessEnv): AgentTls | undefined {
  const variableOf = (flag: string) =>
    PREFIXES.flatMap((prefix) =>
      Object.keys(env).filter((name) => name.startsWith(prefix) && name.toUpperCase() === prefix + flag),
    )[0];
  const isOn = (flag: string) => {
    const name = variableOf(flag);
    const value = name ? env[name] : '0';
    if (!/^(|1|true|0|false)$/.test(value ?? '')) throw new Error(`${name} is "${value}", not true or false`);
    return value !== '0' && value !== 'false';
  };
  const read = <Content>(flag: string, reader: (path: string) => Content) => {
    const name = variableOf(flag);
    try {
      return name ? reader(env[name] ?? '') : undefined;
    } catch (error) {
      throw new Error(`cannot read ${name}: ${(error as Error).message}`, { cause: error });
    }
  };
  if (!isOn('ENABLED')) return undefined;
  const verify = VERIFYING.some(isOn);
  const ca = verify ? [read('CA_FILE', readPem) ?? [], read('CA_DIR', readAuthorities) ?? []].flat() : [];
  const namesAuthorities = verify && !!(variableOf('CA_FILE') ?? variableOf('CA_DIR'));
  return {
    cert: read('CERT_FILE', readPem),
    key: read('KEY_FILE', readPem),
    ca: namesAuthorities ? ca : undefined,
    verify,
  };
}

const readPem = (file: string) => readFileSync(file, 'utf8').replace(/^\uFEFF/, '');

const readAuthorities = (folder: string) =>
  readdirSync(folder)
    .filter((name) => HASHED_NAME.test(name))
    .map((name) => join(folder, name))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
    .map(readPem);

/** An agent is dialled by its address. As in Mesos, its certificate may name that, or what that resolves to. */
export async function tlsOptionsOf(
  { verify, ...files }: AgentTls,
  address: string,
): Promise<ConnectionOptions> {
  if (!verify) return { ...files, rejectUnauthorized: false };
  const name = await lookupService(address, 0).then(
    ({ hostname }) => hostname,
    () => address,
  );
  return {
    ...files,
    checkServerIdentity: (_, certificate) =>
      checkServerIdentity(address, certificate) && checkServerIdentity(name, certificate),
  };
}
