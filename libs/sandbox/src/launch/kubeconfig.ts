import { existsSync, readFileSync } from 'node:fs';
import { writeJsonFile } from '@tender/host-os';

const NAME = 'tender-sandbox';

export interface Access {
  readonly server: string;
  readonly token: string;
  readonly caFile: string;
}

export function checkKubeconfigIsOurs(path: string): void {
  if (!existsSync(path) || readFileSync(path, 'utf8').includes(NAME)) return;
  throw new Error(`${path} is not the sandbox's own, and would be overwritten. Use another data folder.`);
}

/** Writes a kubeconfig that refers to no other file, so that it can be copied. JSON is valid YAML. */
export function writeKubeconfig(path: string, { server, token, caFile }: Access): string {
  return writeJsonFile(path, {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name: NAME, cluster: { server, 'certificate-authority-data': readFileSync(caFile, 'base64') } },
    ],
    users: [{ name: NAME, user: { token } }],
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    'current-context': NAME,
  });
}
