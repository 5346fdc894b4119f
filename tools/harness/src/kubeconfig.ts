import { readFileSync } from 'node:fs';

export interface Access {
  readonly server: string;
  readonly token: string;
  readonly caFile: string;
}

/** A kubeconfig in the YAML that kubectl writes. */
export function kubeconfigText({ server, token, caFile }: Access): string {
  const trust = server.startsWith('http:')
    ? 'insecure-skip-tls-verify: true'
    : `certificate-authority-data: ${readFileSync(caFile, 'base64')}`;
  return `apiVersion: v1
kind: Config
clusters:
- name: test
  cluster:
    server: ${server}
    ${trust}
users:
- name: test
  user:
    token: ${token}
contexts:
- name: test
  context:
    cluster: test
    user: test
current-context: test
`;
}
