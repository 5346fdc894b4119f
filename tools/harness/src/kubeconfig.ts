import { readFileSync } from 'node:fs';

export interface Access {
  readonly server: string;
  readonly token: string;
  readonly caFile: string;
}

/** A kubeconfig in the YAML that kubectl writes. */
export function kubeconfigText({ server, token, caFile }: Access): string {
  return `apiVersion: v1
kind: Config
clusters:
- name: test
  cluster:
    server: ${server}
    certificate-authority-data: ${readFileSync(caFile, 'base64')}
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
