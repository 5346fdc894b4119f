import { fileURLToPath } from 'node:url';

export interface Sandbox {
  readonly kubeconfig: string;
  readonly kubectl: string;
  readonly jaeger?: { readonly uiUrl: string };
}

// This code runs from the bundle in dist/.
const EXAMPLE = fileURLToPath(new URL('../examples/deployment.yaml', import.meta.url));

/** Text that a POSIX shell reads as one word. */
const quoted = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** What `tender up` prints. Programs wait for the last line. */
export function welcome(schedulerName: string, probesUrl: string, sandbox: Sandbox | undefined): string {
  return [
    '',
    ...(sandbox ? sandboxLines(sandbox) : []),
    `Pods opt in with:    schedulerName: ${schedulerName}`,
    `Health and metrics:  ${probesUrl}/readyz  ${probesUrl}/metrics`,
    '',
    'tender is ready',
  ].join('\n');
}

function sandboxLines({ kubeconfig, kubectl, jaeger }: Sandbox): string[] {
  return [
    'The sandbox has a real control plane and simulated nodes: pods become Ready, but no container runs.',
    'Ctrl-C stops it and keeps your objects. In another terminal:',
    '',
    `  export KUBECONFIG=${quoted(kubeconfig)}`,
    `  ${quoted(kubectl)} apply -f ${quoted(EXAMPLE)}`,
    `  ${quoted(kubectl)} get pods -o wide`,
    '',
    `Traces:              ${jaeger?.uiUrl ?? 'not kept, because Jaeger is missing'}`,
  ];
}
