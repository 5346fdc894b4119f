import { urlToHttpOptions } from 'node:url';
import { fieldValue, resourceValue } from './downward-api.js';
import { fromBase64, type Container, type Rendering } from './inputs.js';
import { contentOf, missingKey, objectRef } from './references.js';

type Variable = NonNullable<Container['env']>[number];

/** The kubelet turns `$$` into `$`, and so hands this text on unchanged. */
const escape = (text: string) => text.replaceAll('$', () => '$$');

/**
 * The host's kubelet expands `$(NAME)` from the variables before it, and lets a later one replace an earlier
 * namesake. So the pod's own texts stay as they are, in their order, and only what is looked up is escaped.
 */
export function renderVariables(rendering: Rendering, { env = [], ...container }: Container): Variable[] {
  const literal = (name: string, text: string): Variable => {
    rendering.countBytes(name.length + text.length + '{"name":"","value":""}'.length);
    return { name, value: escape(text) };
  };
  return [
    ...apiServerVariables(rendering.apiServer).map(([name, text]) => literal(name, text)),
    ...(container.envFrom ?? []).flatMap(({ prefix = '', configMapRef, secretRef }) => {
      const { name, optional } = configMapRef ?? secretRef ?? {};
      const reference = objectRef(rendering.pod, configMapRef ? 'ConfigMap' : 'Secret', name);
      const { data } = contentOf(rendering, reference, optional);
      return Array.from(data, ([key, value]) => literal(prefix + key, fromBase64(value)));
    }),
    ...env.flatMap((variable) => {
      const { fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef } = variable.valueFrom ?? {};
      if (resourceFieldRef)
        return literal(variable.name, resourceValue(rendering.pod, resourceFieldRef, container));
      if (fieldRef) {
        const text = fieldValue(rendering.pod, fieldRef.fieldPath);
        return text === undefined ? variable : literal(variable.name, text);
      }
      const selector = configMapKeyRef ?? secretKeyRef;
      if (!selector) return variable;
      const reference = objectRef(rendering.pod, configMapKeyRef ? 'ConfigMap' : 'Secret', selector.name);
      const value = contentOf(rendering, reference, selector.optional).data.get(selector.key);
      if (value === undefined && !selector.optional) throw missingKey(reference, selector.key);
      return value === undefined ? [] : literal(variable.name, fromBase64(value));
    }),
  ];
}

/** What a kubelet derives from the Service `kubernetes`, whose own port is 443. */
function apiServerVariables(url: URL): [string, string][] {
  const host = urlToHttpOptions(url).hostname ?? '';
  const port = url.port || (url.protocol === 'http:' ? '80' : '443');
  const link = `tcp://${url.hostname}:${port}`;
  return Object.entries({
    KUBERNETES_SERVICE_HOST: host,
    KUBERNETES_SERVICE_PORT: port,
    KUBERNETES_SERVICE_PORT_HTTPS: port,
    KUBERNETES_PORT: link,
    KUBERNETES_PORT_443_TCP: link,
    KUBERNETES_PORT_443_TCP_PROTO: 'tcp',
    KUBERNETES_PORT_443_TCP_PORT: port,
    KUBERNETES_PORT_443_TCP_ADDR: host,
  });
}

/**
 * A kubelet expands a probe's command from the texts in `env` alone. Those now include secrets, which it would
 * put on a command line and in its log, so the command is expanded here from the pod's own texts.
 */
export function renderProbes(rendering: Rendering, container: Container): Partial<Container> {
  const texts = new Map(container.env?.map(({ name, value = '' }) => [name, value]));
  const expand = (word: string) => {
    // No reference can start after the last bracket, and looking for the end of each would be quadratic.
    const end = word.lastIndexOf(')') + 1;
    const head = word.slice(0, end).replace(/\$\$|\$\(([^)]*)\)/g, (whole, name: string | undefined) => {
      const text = name === undefined ? '$' : (texts.get(name) ?? whole);
      rendering.countBytes(text.length);
      return text;
    });
    return head + word.slice(end).replaceAll('$$', () => '$');
  };
  const probes: Partial<Container> = {};
  for (const kind of ['livenessProbe', 'readinessProbe', 'startupProbe'] as const) {
    const command = container[kind]?.exec?.command?.map((word) => escape(expand(word)));
    if (command) probes[kind] = { ...container[kind], exec: { command } };
  }
  return probes;
}
