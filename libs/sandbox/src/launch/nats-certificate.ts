import { isIP } from 'node:net';
import * as z from 'zod';
import { LOOPBACK } from '../servers/ports.js';
import { writePrivateFile } from '../servers/private-files.js';
import type { KeyPairFiles } from './certificates.js';
import { natsFile, readVersioned, writeVersioned } from './nats-files.js';

const DAY_MS = 24 * 60 * 60 * 1000;
const VALID_DAYS = 3650;
const SAN_DNS = 2;
const SAN_IP = 7;

export interface NatsCertificate extends KeyPairFiles {
  /** The authority that signed it, in PEM. Without it, clients trust the public ones. */
  readonly ca?: string;
}

/** A certificate with its private key, both in PEM. */
export const KeyPairText = z.object({ cert: z.string(), key: z.string() });
export type KeyPairText = z.infer<typeof KeyPairText>;

/** A new certificate for these hosts and loopback. Its authority lasts, because invitations carry it. */
export async function issueNatsCertificate(dataDir: string, hosts: string[]): Promise<NatsCertificate> {
  const authority = await lastingAuthority(dataDir);
  const issued = await signNatsCertificate(authority, hosts);
  writePrivateFile(natsFile(dataDir, 'ca.crt'), authority.cert);
  return {
    certFile: writePrivateFile(natsFile(dataDir, 'server.crt'), issued.cert),
    keyFile: writePrivateFile(natsFile(dataDir, 'server.key'), issued.key),
    ca: authority.cert,
  };
}

export function createNatsAuthority(): Promise<KeyPairText> {
  return generate('tender-nats-ca', {
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
}

/** It also covers loopback. A server of a cluster shows it as a client too, when it dials another. */
export function signNatsCertificate(authority: KeyPairText, hosts: readonly string[]): Promise<KeyPairText> {
  const altNames = [...new Set([...hosts, 'localhost', LOOPBACK, '::1'])].map((host) =>
    isIP(host) ? ({ type: SAN_IP, ip: host } as const) : ({ type: SAN_DNS, value: host } as const),
  );
  return generate('tender-nats', {
    ca: authority,
    extensions: [
      { name: 'keyUsage', digitalSignature: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true, clientAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
}

async function lastingAuthority(dataDir: string): Promise<KeyPairText> {
  const file = natsFile(dataDir, 'authority.json');
  const stored = readVersioned(file, KeyPairText);
  if (stored) return stored;
  const authority = await createNatsAuthority();
  writeVersioned(file, authority);
  return authority;
}

async function generate(name: string, options: Parameters<typeof import('selfsigned').generate>[1]) {
  // Only a start with TLS pays for loading this library.
  const selfsigned = await import('selfsigned');
  const { cert, private: key } = await selfsigned.generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + VALID_DAYS * DAY_MS),
    ...options,
  });
  return { cert, key };
}
