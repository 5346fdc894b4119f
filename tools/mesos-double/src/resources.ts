// Exact arithmetic on pools of resources. A pool is one name under one reservation.
import type { Amounts, ReservedAmounts } from './options.js';

export type Range = readonly [number, number];

export interface Reservation {
  readonly role: string;
  readonly dynamic: boolean;
  readonly principal?: string;
  readonly labels?: readonly { readonly key: string; readonly value?: string }[];
}

export interface Pool {
  readonly name: string;
  readonly reservation?: Reservation;
  /** Thousandths, or sorted ranges that do not touch. */
  readonly amount: number | readonly Range[];
}

export type Resources = readonly Pool[];

export const thousandths = (value: number) => Math.round(value * 1000);

function keyOf({ name, reservation, amount }: Pool): string {
  const labels = reservation?.labels?.map(({ key, value }) => JSON.stringify([key, value])).sort();
  return JSON.stringify([
    name,
    typeof amount,
    reservation?.role,
    reservation?.dynamic,
    reservation?.principal,
    labels,
  ]);
}

function merged(ranges: readonly Range[]): Range[] {
  const result: [number, number][] = [];
  for (const [begin, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && begin <= last[1] + 1) last[1] = Math.max(last[1], end);
    else result.push([begin, end]);
  }
  return result;
}

function without(ranges: readonly Range[], [from, to]: Range): Range[] {
  return ranges
    .flatMap(([begin, end]): Range[] => [
      [begin, Math.min(end, from - 1)],
      [Math.max(begin, to + 1), end],
    ])
    .filter(([begin, end]) => begin <= end);
}

const scalarOf = (pool?: Pool) => (typeof pool?.amount === 'number' ? pool.amount : 0);
const rangesOf = (pool?: Pool) => (typeof pool?.amount === 'object' ? pool.amount : []);
const hasSome = (pool: Pool) => scalarOf(pool) > 0 || rangesOf(pool).length > 0;

export function sum(...parts: Resources[]): Resources {
  const pools = new Map<string, Pool>();
  for (const pool of parts.flat()) {
    const known = pools.get(keyOf(pool));
    const amount =
      typeof pool.amount === 'number'
        ? pool.amount + scalarOf(known)
        : merged([...pool.amount, ...rangesOf(known)]);
    pools.set(keyOf(pool), { ...pool, amount });
  }
  return [...pools.values()].filter(hasSome);
}

/** What is left, never below nothing. */
export function minus(whole: Resources, ...parts: Resources[]): Resources {
  const taken = new Map(sum(...parts).map((pool) => [keyOf(pool), pool]));
  return whole
    .map((pool) => {
      const part = taken.get(keyOf(pool));
      const amount =
        typeof pool.amount === 'number'
          ? pool.amount - scalarOf(part)
          : rangesOf(part).reduce(without, pool.amount);
      return { ...pool, amount };
    })
    .filter(hasSome);
}

export const contains = (whole: Resources, part: Resources) => minus(part, whole).length === 0;

/** Each scalar pool cut down to the cap of its name. */
export function capped(resources: Resources, caps: Omit<Amounts, 'ports'> = {}): Resources {
  const limits = new Map(Object.entries(caps));
  return resources
    .map((pool) => {
      const cap = limits.get(pool.name);
      return cap === undefined ? pool : { ...pool, amount: Math.min(scalarOf(pool), thousandths(cap)) };
    })
    .filter(hasSome);
}

export function resourcesOf(amounts: Amounts, reservation?: Reservation): Resources {
  const scalars = (['cpus', 'mem', 'disk', 'gpus'] as const).map((name) => ({
    name,
    reservation,
    amount: thousandths(amounts[name] ?? 0),
  }));
  return sum(scalars, [{ name: 'ports', reservation, amount: amounts.ports ?? [] }]);
}

export function reservedResourcesOf({ role, principal, labels, ...amounts }: ReservedAmounts): Resources {
  return resourcesOf(amounts, {
    role,
    dynamic: principal !== undefined || labels !== undefined,
    principal,
    labels: labels && Object.entries(labels).map(([key, value]) => ({ key, value })),
  });
}

/** The totals over all reservations. */
export function amountsOf(resources: Resources): Required<Amounts> {
  const totals = sum(resources.map(({ name, amount }) => ({ name, amount })));
  const pool = (name: string) => totals.find((total) => total.name === name);
  const scalar = (name: string) => scalarOf(pool(name)) / 1000;
  return {
    cpus: scalar('cpus'),
    mem: scalar('mem'),
    disk: scalar('disk'),
    gpus: scalar('gpus'),
    ports: rangesOf(pool('ports')),
  };
}

export function describe(resources: Resources): string {
  const words = resources.map((pool) => {
    const amount =
      typeof pool.amount === 'number'
        ? pool.amount / 1000
        : pool.amount.map((range) => range.join('-')).join(',');
    return `${pool.name}${pool.reservation ? `(${pool.reservation.role})` : ''} ${amount}`;
  });
  return words.join(', ') || 'nothing';
}
