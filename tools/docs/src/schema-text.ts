import type { z } from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;
type Nested = Schema | boolean;

/** Longer objects get a line for each field. */
const MAX_INLINE_CHARACTERS = 60;

/** Writes a JSON Schema as TypeScript would, with its limits in brackets. */
export function schemaText(schema: Nested): string {
  if (typeof schema === 'boolean') return 'unknown';
  if (schema.$ref) return schema.$ref.replace('#/$defs/', '');
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (schema.allOf && !schema.type) return schema.allOf.map(schemaText).join(' & ');
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(schemaText).join(' | ');
  switch (schema.type) {
    case 'object':
      return objectText(schema);
    case 'array':
      return arrayText(schema) + range(schema.minItems, schema.maxItems);
    case 'string':
      return (schema.format ?? 'string') + range(schema.minLength, schema.maxLength);
    case 'integer':
    case 'number':
      return schema.type + range(lowest(schema), schema.maximum);
    default:
      return String(schema.type ?? 'unknown');
  }
}

function objectText({ properties, required = [], additionalProperties = true }: Schema): string {
  if (!properties) return `Map<${schemaText(additionalProperties)}>`;
  const fields = Object.entries(properties).map(
    ([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${schemaText(field)}`,
  );
  if (fields.length === 0) return '{}';
  const inline = `{ ${fields.join(', ')} }`;
  if (inline.length <= MAX_INLINE_CHARACTERS) return inline;
  return `{\n${fields.join('\n').replaceAll(/^/gm, '  ')}\n}`;
}

function arrayText({ prefixItems, items = true }: Schema): string {
  return prefixItems
    ? `[${prefixItems.map(schemaText).join(', ')}]`
    : `List<${[items].flat().map(schemaText).join(' | ')}>`;
}

const lowest = ({ type, minimum, exclusiveMinimum }: Schema) =>
  type === 'integer' && typeof exclusiveMinimum === 'number' ? exclusiveMinimum + 1 : minimum;

/** zod bounds every integer by the largest safe one, which tells a reader nothing. */
function range(...bounds: (number | undefined)[]): string {
  const text = bounds.map((bound) => (Math.abs(bound ?? Infinity) < Number.MAX_SAFE_INTEGER ? bound : ''));
  return text.join('') ? `(${text.join('..')})` : '';
}
