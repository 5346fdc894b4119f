import { containersOf, parseMilli, toUnits } from '@tender/kube-model';
import { Unresolved, type Container, type PlacedPod } from './inputs.js';

type VariableSource = NonNullable<NonNullable<Container['env']>[number]['valueFrom']>;

/** Undefined for the IP of a pod without hostNetwork, which only the host's kubelet knows. */
export function fieldValue(
  { metadata, spec, hostIP = '' }: PlacedPod,
  fieldPath: string,
): string | undefined {
  const [, map, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(fieldPath) ?? [];
  if (map) {
    const entries = map === 'labels' ? metadata.labels : metadata.annotations;
    if (key === undefined) return formatMap(entries);
    return Object.hasOwn(entries, key) ? entries[key] : '';
  }
  switch (fieldPath) {
    case 'metadata.name':
      return metadata.name;
    case 'metadata.namespace':
      return metadata.namespace;
    case 'metadata.uid':
      return metadata.uid;
    case 'spec.nodeName':
      return spec.nodeName ?? '';
    case 'spec.serviceAccountName':
      return spec.serviceAccountName ?? '';
    case 'status.hostIP':
    case 'status.hostIPs':
      return hostIP;
    case 'status.podIP':
    case 'status.podIPs':
      return spec.hostNetwork ? hostIP : undefined;
    default:
      throw new Unresolved(`the field ${fieldPath} is not supported on lent hosts`);
  }
}

function formatMap(entries: Readonly<Record<string, string>>): string {
  return Object.keys(entries)
    .sort()
    .map((key) => `${key}=${quoteAsGo(entries[key] ?? '')}`)
    .join('\n');
}

const GO_ESCAPES: Readonly<Record<string, string>> = {
  '\x07': 'a',
  '\b': 'b',
  '\f': 'f',
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '\v': 'v',
  '"': '"',
  '\\': '\\',
};

/** Go's `%q`, which programs that read these files undo. */
function quoteAsGo(text: string): string {
  const escaped = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const [letter, digits] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return `\\${GO_ESCAPES[character] ?? letter + code.toString(16).padStart(digits, '0')}`;
  });
  return `"${escaped}"`;
}

/** A container without a limit sees the pod's, or else what was lent: the host's kubelet would name the whole machine. */
export function resourceValue(
  pod: PlacedPod,
  { containerName, resource: field, divisor }: NonNullable<VariableSource['resourceFieldRef']>,
  own?: Container,
): string {
  const container = containerName ? containersOf(pod.spec).find(({ name }) => name === containerName) : own;
  if (!container) throw new Unresolved(`${field} is asked of ${containerName}, which is not a container`);
  const resource = field.slice(field.indexOf('.') + 1);
  const units = (quantity = '0') => toUnits(resource, parseMilli(quantity));
  const amount = field.startsWith('requests.')
    ? units(container.resources?.requests?.[resource])
    : units(container.resources?.limits?.[resource]) ||
      units(pod.spec.resources?.limits?.[resource]) ||
      BigInt(pod.lent[resource] ?? 0);
  const step = units(divisor) || units('1');
  return String((amount + step - 1n) / step);
}
