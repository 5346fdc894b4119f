import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { BusAddress } from '@tender/bus';
import { messageOf } from '@tender/kube';
import { UsageError } from '@tender/service';

/** Turns a failure to read a flag's file into a UsageError that names the flag. */
export function reading<T>(flag: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`cannot read ${flag}: ${messageOf(error)}`);
  }
}

export function readCredsFile(file: string): BusAddress['user'] {
  const text = readFileSync(file, 'utf8');
  const [jwt] = /^eyJ[-\w]+\.[-\w]+\.[-\w]+/m.exec(text) ?? [];
  const [seed] = /^SU[A-Z2-7]{56}\b/m.exec(text) ?? [];
  if (!jwt || !seed) throw new Error("it does not hold a NATS user's JWT and seed");
  return { jwt, seed };
}

/** Only the certificates: the result goes into invitations, and the file may also hold a key. */
export function readAuthorityFile(file: string): string {
  const blocks = readFileSync(file, 'utf8').match(
    /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
  );
  if (!blocks) throw new Error('it holds no certificate in PEM');
  return blocks.map((block) => new X509Certificate(block).toString()).join('');
}
