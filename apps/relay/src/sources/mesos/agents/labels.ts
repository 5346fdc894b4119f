import { hash } from 'node:crypto';
import { NAMES } from '@tender/contracts';
import type { Attribute } from '@tender/mesos';

const MAX_LABEL = 63;
const MAX_ATTRIBUTES = 64;

const digestOf = (text: string) => hash('sha256', text).slice(0, 6);
const trimmed = (text: string) => text.replace(/^[-_.]+|[-_.]+$/g, '');

/** Text that had to be changed ends in a hash of the original, so that different texts stay different. */
function asLabel(text: string): string {
  const valid = trimmed(text.replace(/[^-\w.]/g, '-').slice(0, MAX_LABEL));
  return valid === text ? text : trimmed(`${trimmed(valid.slice(0, MAX_LABEL - 7))}-${digestOf(text)}`);
}

function valueOf({ text, scalar, ranges }: Attribute): string {
  return (
    text?.value ??
    scalar?.value.toString() ??
    ranges?.range.map(({ begin, end }) => `${begin}-${end}`).join('_') ??
    ''
  );
}

/** Of attributes with one name, the first counts. */
export function labelsOfAttributes(attributes: readonly Attribute[]): Record<string, string> {
  const labels: Record<string, string> = {};
  for (const attribute of attributes.slice(0, MAX_ATTRIBUTES))
    if (attribute.name)
      labels[NAMES.mesosAttributePrefix + asLabel(attribute.name)] ??= asLabel(valueOf(attribute));
  return labels;
}

/** An agent that registers anew gets another id, while its old Node may still have the name. */
export function nodeNameOf(hostname: string, agentId: string, isTaken: (name: string) => boolean): string {
  const parts = hostname
    .toLowerCase()
    .replace(/[^-a-z0-9.]/g, '-')
    .slice(0, 50)
    .split('.');
  const name = trimmed(`mesos-${parts.map(trimmed).filter(Boolean).join('.')}`);
  return isTaken(name) ? `${name}-${digestOf(agentId)}` : name;
}
