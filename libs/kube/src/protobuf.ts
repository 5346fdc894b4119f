// Reads chosen fields of the API server's protobuf, and gives them as its JSON would. Protobuf costs the server far
// less to encode, and the fields that are not chosen cost us nothing. The numbers are those of `generated.proto`.
import { PbfReader } from 'pbf';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

/** `map` is of strings, and a schema in brackets is a list. */
type Kind = 'string' | 'int' | 'time' | 'bytes' | 'map' | Schema | readonly [Schema];

/** The name and the kind of each wanted field, by its number. */
export interface Schema {
  readonly [number: number]: readonly [name: string, kind: Kind] | undefined;
}

/** `k8s\0` */
const MAGIC_BYTES = 4;
const ENVELOPE: Schema = { 2: ['raw', 'bytes'] };
const TIME: Schema = { 1: ['seconds', 'int'] };
const MAP_ENTRY: Schema = { 1: ['key', 'string'], 2: ['value', 'string'] };
const WATCH_EVENT: Schema = { 1: ['type', 'string'], 2: ['object', { 1: ['raw', 'bytes'] }] };

export const OBJECT_META: Schema = {
  1: ['name', 'string'],
  3: ['namespace', 'string'],
  5: ['uid', 'string'],
  6: ['resourceVersion', 'string'],
  7: ['generation', 'int'],
  8: ['creationTimestamp', 'time'],
  9: ['deletionTimestamp', 'time'],
  11: ['labels', 'map'],
  12: ['annotations', 'map'],
};

export const STATUS: Schema = {
  3: ['message', 'string'],
  5: ['details', { 4: ['causes', [{ 1: ['reason', 'string'] }]] }],
  6: ['code', 'int'],
};

export const listOf = (item: Schema): Schema => ({
  1: ['metadata', { 2: ['resourceVersion', 'string'], 3: ['continue', 'string'] }],
  2: ['items', [item]],
});

export function decodeObject(bytes: Uint8Array, schema: Schema): unknown {
  const { raw = new Uint8Array() } = decode(bytes.subarray(MAGIC_BYTES), ENVELOPE) as { raw?: Uint8Array };
  return decode(raw, schema);
}

export function decodeWatchEvent(bytes: Uint8Array, schema: Schema): unknown {
  const { type, object } = decode(bytes, WATCH_EVENT) as { type: string; object: { raw: Uint8Array } };
  return { type, object: decodeObject(object.raw, type === 'ERROR' ? STATUS : schema) };
}

const decode = (bytes: Uint8Array, schema: Schema) => readFields(new PbfReader(bytes), schema, bytes.length);

const readMessage = (reader: PbfReader, schema: Schema) =>
  readFields(reader, schema, reader.readVarint() + reader.pos);

function readFields(reader: PbfReader, schema: Schema, end: number): Record<string, unknown> {
  const message: Record<string, unknown> = {};
  for (let number = reader.nextField(end); number; number = reader.nextField(end)) {
    const field = schema[number];
    const value = field && readValue(reader, field[1], message[field[0]]);
    // Go writes an empty string or time where its JSON has none.
    if (field && value !== '') message[field[0]] = value;
  }
  return message;
}

/** `before` is what earlier parts of a list or a map have given. */
function readValue(reader: PbfReader, kind: Kind, before: unknown): unknown {
  if (kind === 'string') return reader.readString();
  if (kind === 'int') return reader.readVarint(true);
  if (kind === 'bytes') return reader.readBytes();
  if (kind === 'time') {
    const { seconds } = readMessage(reader, TIME) as { seconds?: number };
    return seconds === undefined ? '' : new Date(seconds * 1000).toISOString().replace('.000', '');
  }
  if (kind === 'map') {
    const { key = '', value = '' } = readMessage(reader, MAP_ENTRY) as { key?: string; value?: string };
    const map = (before ?? {}) as Record<string, string>;
    map[key] = value;
    return map;
  }
  if (!isList(kind)) return readMessage(reader, kind);
  const list = (before ?? []) as unknown[];
  list.push(readMessage(reader, kind[0]));
  return list;
}

const isList = (kind: Schema | readonly [Schema]): kind is readonly [Schema] => Array.isArray(kind);
