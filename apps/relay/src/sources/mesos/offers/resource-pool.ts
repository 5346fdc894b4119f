import { MAX_PORT_RANGES, type Amounts, type NetRoom } from '@tender/contracts';
import type { Resource } from '@tender/mesos';

const MIB = 2 ** 20;

/** Mesos counts in thousandths of its own unit. `size` is that unit in Kubernetes' terms. */
const SCALARS = [
  { name: 'cpus', resource: 'cpu', size: 1000 },
  { name: 'mem', resource: 'memory', size: MIB },
  { name: 'disk', resource: 'ephemeral-storage', size: MIB },
  { name: 'gpus', resource: 'nvidia.com/gpu', size: 1 },
];

/** Volumes, and room that Mesos may take back or share, are not for pods. */
const isPlain = (resource: Resource) =>
  !['disk', 'revocable', 'shared', 'provider_id'].some((field) => field in resource);
const isReserved = ({ reservations }: Resource) => Array.isArray(reservations) && reservations.length > 0;

const thousandthsOf = ({ scalar }: Resource) => Math.round((scalar?.value ?? 0) * 1000);

interface Entry {
  readonly offered: Resource;
  thousandths: number;
  readonly portsTaken: Set<number>;
}

/** Offered resources. Each entry is a pool of its own, with its reservation, so a launch copies entries. */
export class ResourcePool {
  private entries: Entry[] = [];
  private readonly origins = new WeakMap<Resource, Entry>();

  add(resources: readonly Resource[]): void {
    const added = resources.filter(isPlain).map((offered) => ({
      offered,
      thousandths: thousandthsOf(offered),
      portsTaken: new Set<number>(),
    }));
    // Reserved room goes first, since nobody else can use it.
    this.entries = [...this.entries, ...added].sort(
      (a, b) => Number(isReserved(b.offered)) - Number(isReserved(a.offered)),
    );
  }

  get amounts(): Amounts {
    return Object.fromEntries(
      SCALARS.map(
        ({ name, resource, size }) => [resource, Math.floor((this.total(name) * size) / 1000)] as const,
      ).filter(([, amount]) => amount > 0),
    );
  }

  /** As they were offered. */
  get ports(): NetRoom['ports'] {
    return this.named('ports')
      .flatMap(({ offered }) => offered.ranges?.range ?? [])
      .map(({ begin, end }) => ({ from: Math.max(begin, 1), to: Math.min(end, 65535) }))
      .filter(({ from, to }) => from <= to)
      .sort((a, b) => a.from - b.from)
      .slice(0, MAX_PORT_RANGES);
  }

  /** Takes all of it, or nothing. */
  take(amounts: Amounts, ports: readonly number[] = []): Resource[] | undefined {
    const needs = SCALARS.map(({ name, resource, size }) => ({
      name,
      thousandths: Math.ceil(((amounts[resource] ?? 0) * 1000) / size),
    }));
    const unknown = Object.entries(amounts).some(
      ([name, amount]) => amount > 0 && !SCALARS.some(({ resource }) => resource === name),
    );
    const numbers = [...new Set(ports)].sort((a, b) => a - b);
    const holders = Map.groupBy(numbers, (port) => this.named('ports').find((entry) => hasPort(entry, port)));
    if (
      unknown ||
      holders.has(undefined) ||
      needs.some(({ name, thousandths }) => thousandths > this.total(name))
    )
      return undefined;
    return [
      ...needs.flatMap(({ name, thousandths }) => this.takeScalar(name, thousandths)),
      ...[...holders].flatMap(([entry, held]) => (entry ? this.takePorts(entry, held) : [])),
    ];
  }

  /** Undoes a `take`. */
  giveBack(parts: readonly Resource[]): void {
    for (const part of parts) {
      const entry = this.origins.get(part);
      if (!entry) continue;
      entry.thousandths += thousandthsOf(part);
      for (const { begin } of part.ranges?.range ?? []) entry.portsTaken.delete(begin);
    }
  }

  private partOf(entry: Entry, amount: Pick<Resource, 'scalar' | 'ranges'>): Resource {
    const part = { ...entry.offered, ...amount };
    this.origins.set(part, entry);
    return part;
  }

  private takePorts(entry: Entry, ports: readonly number[]): Resource {
    for (const port of ports) entry.portsTaken.add(port);
    return this.partOf(entry, { ranges: { range: ports.map((port) => ({ begin: port, end: port })) } });
  }

  private takeScalar(name: string, thousandths: number): Resource[] {
    let needed = thousandths;
    return this.named(name).flatMap((entry) => {
      const part = Math.min(needed, entry.thousandths);
      needed -= part;
      entry.thousandths -= part;
      return part > 0 ? this.partOf(entry, { scalar: { value: part / 1000 } }) : [];
    });
  }

  private total(name: string): number {
    return this.named(name).reduce((sum, { thousandths }) => sum + thousandths, 0);
  }

  private named(name: string): Entry[] {
    return this.entries.filter(({ offered }) => offered.name === name);
  }
}

function hasPort({ offered, portsTaken }: Entry, port: number): boolean {
  return (
    !portsTaken.has(port) && !!offered.ranges?.range.some(({ begin, end }) => begin <= port && port <= end)
  );
}
