// Reads JSON as Mesos turns it into protocol buffers, and notes whatever Mesos would pass over in silence.

export class Malformed extends Error {}

export type Reader<T> = (value: unknown, path: string, ignored: string[]) => T;
export type Read<R> = R extends Reader<infer T> ? T : never;
type Fields = Record<string, Reader<unknown>>;

function refuse(path: string, wanted: string, value: unknown): never {
  throw new Malformed(value === undefined ? `${path} is missing` : `${path} must be ${wanted}`);
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const string: Reader<string> = (value, path) =>
  typeof value === 'string' ? value : refuse(path, 'a string', value);

export const boolean: Reader<boolean> = (value, path) => {
  if (value === true || value === 'true') return true;
  return value === false || value === 'false' ? false : refuse(path, 'a boolean', value);
};

export const double: Reader<number> = (value, path) => {
  if (typeof value === 'number') return value;
  const quoted = typeof value === 'string' && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value);
  return quoted ? Number(value) : refuse(path, 'a number', value);
};

export const integer: Reader<number> = (value, path, ignored) => {
  const number = double(value, path, ignored);
  if (!Number.isInteger(number)) ignored.push(`the fraction of ${path} is cut off`);
  return Math.trunc(number);
};

/** Gives padded base64, so that equal bytes are equal text. */
export const bytes: Reader<string> = (value, path) =>
  typeof value === 'string' && /^[A-Za-z0-9+/]*={0,2}$/.test(value)
    ? Buffer.from(value, 'base64').toString('base64')
    : refuse(path, 'standard base64', value);

export const uuid: Reader<string> = (value, path, ignored) => {
  const text = bytes(value, path, ignored);
  const raw = Buffer.from(text, 'base64');
  const version = (raw[6] ?? 0) >> 4;
  return raw.length === 16 && version >= 1 && version <= 5
    ? text
    : refuse(path, 'the bytes of a UUID', value);
};

/** A message that is carried and compared, but not looked into. */
export const opaque: Reader<object> = (value, path) =>
  isObject(value) ? value : refuse(path, 'an object', value);

export const oneOf =
  <const Name extends string>(...names: Name[]): Reader<Name> =>
  (value, path) =>
    names.find((name) => name === value) ?? refuse(path, `one of ${names.join(', ')}`, value);

/** An unknown name is dropped from an enum that is not required. */
export const maybeOneOf =
  <const Name extends string>(...names: Name[]): Reader<Name | undefined> =>
  (value, path, ignored) => {
    if (value === undefined) return undefined;
    const given = string(value, path, ignored);
    const name = names.find((known) => known === given);
    if (!name) ignored.push(`${path} has the unknown name ${given}`);
    return name;
  };

export const maybe =
  <T>(read: Reader<T>): Reader<T | undefined> =>
  (value, path, ignored) =>
    value === undefined ? undefined : read(value, path, ignored);

export const withDefault =
  <T>(read: Reader<T>, fallback: T): Reader<T> =>
  (value, path, ignored) =>
    value === undefined ? fallback : read(value, path, ignored);

export const repeated =
  <T>(read: Reader<T>): Reader<T[]> =>
  (value = [], path, ignored) =>
    Array.isArray(value)
      ? value.map((item, index) => read(item, `${path}[${index}]`, ignored))
      : refuse(path, 'an array', value);

type MayLack<F extends Fields> = { [K in keyof F]: undefined extends Read<F[K]> ? K : never }[keyof F];
type Message<F extends Fields> = { [K in Exclude<keyof F, MayLack<F>>]: Read<F[K]> } & {
  [K in MayLack<F>]?: Read<F[K]>;
};

export const message =
  <F extends Fields>(fields: F): Reader<Message<F>> =>
  (value, path, ignored) => {
    if (!isObject(value)) return refuse(path, 'an object', value);
    for (const name of Object.keys(value))
      if (!Object.hasOwn(fields, name)) ignored.push(`unknown field ${path}.${name}`);
    const entries = Object.entries(fields).map(
      ([name, read]) => [name, read(value[name] ?? undefined, `${path}.${name}`, ignored)] as const,
    );
    return Object.fromEntries(entries.filter(([, field]) => field !== undefined)) as Message<F>;
  };

/** JSON as Mesos writes it: without empty arrays. */
export const toJson = (value: unknown): string =>
  JSON.stringify(value, (_, field: unknown) =>
    Array.isArray(field) && field.length === 0 ? undefined : field,
  );
