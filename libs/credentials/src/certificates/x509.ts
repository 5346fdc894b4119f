import { isIP } from 'node:net';
import { z } from 'zod';

const DAY_MS = 24 * 60 * 60 * 1000;
const VALID_DAYS = 3650;
const SAN_DNS = 2;
const SAN_IP = 7;

export interface KeyPairFiles {
  readonly certFile: string;
  readonly keyFile: string;
}

/** A certificate with its private key, both in PEM. */
export const KeyPairText = z.object({ cert: z.string(), key: z.string() });
export type KeyPairText = z.infer<typeof KeyPairText>;

export interface CertificateOptions {
  /** Without it, the certificate signs itself. */
  readonly signer?: KeyPairText;
  /** Makes a CA certificate. */
  readonly authority?: boolean;
  /** Extended key usages. Without any, the certificate cannot be used in a TLS handshake. */
  readonly uses?: { readonly serverAuth?: true; readonly clientAuth?: true };
  /** The names and addresses that it covers. */
  readonly hosts?: readonly string[];
  /** Kubernetes reads this as the user's group. */
  readonly group?: string;
  /** How far `notBefore` lies in the past, for peers whose clocks are behind. */
  readonly backdatedDays?: number;
}

/** A new key, with a certificate for ten years. */
export async function makeCertificate(name: string, options: CertificateOptions): Promise<KeyPairText> {
  const { signer, authority = false, uses, hosts, group, backdatedDays = 1 } = options;
  // Most starts make no certificate, and so do not pay for loading this library.
  const { generate } = await import('selfsigned');
  const altNames = [...new Set(hosts)].map((host) =>
    isIP(host) ? ({ type: SAN_IP, ip: host } as const) : ({ type: SAN_DNS, value: host } as const),
  );
  const { cert, private: key } = await generate(
    [{ name: 'commonName', value: name }, ...(group ? [{ name: 'organizationName', value: group }] : [])],
    {
      keyType: 'ec',
      algorithm: 'sha256',
      notBeforeDate: new Date(Date.now() - backdatedDays * DAY_MS),
      notAfterDate: new Date(Date.now() + VALID_DAYS * DAY_MS),
      ca: signer,
      extensions: [
        ...(authority ? [{ name: 'basicConstraints', cA: true, critical: true } as const] : []),
        { name: 'keyUsage', keyCertSign: authority, digitalSignature: !!uses, critical: true },
        ...(uses ? [{ name: 'extKeyUsage', ...uses } as const] : []),
        ...(hosts ? [{ name: 'subjectAltName', altNames } as const] : []),
      ],
    },
  );
  return { cert, key };
}
