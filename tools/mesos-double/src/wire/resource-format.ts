import { sum, thousandths, type Pool, type Range, type Reservation, type Resources } from '../resources.js';
import { can, type FrameworkInfo, type Resource } from './messages.js';

export const writeRanges = (ranges: readonly Range[]) => ({
  range: ranges.map(([begin, end]) => ({ begin, end })),
});

/** In the format that the framework's capabilities ask for. */
export function writeResources(resources: Resources, framework: FrameworkInfo, role: string): Resource[] {
  return resources.map(({ name, amount, reservation }) => ({
    name,
    ...(typeof amount === 'number'
      ? { type: 'SCALAR', scalar: { value: amount / 1000 } }
      : { type: 'RANGES', ranges: writeRanges(amount) }),
    ...writeReservation(reservation, can(framework, 'RESERVATION_REFINEMENT')),
    allocation_info: can(framework, 'MULTI_ROLE') ? { role } : undefined,
  }));
}

function writeReservation(
  reservation: Reservation | undefined,
  refined: boolean,
): Pick<Resource, 'role' | 'reservation' | 'reservations'> {
  if (!reservation) return { role: refined ? undefined : '*', reservations: [] };
  const { role, dynamic, principal } = reservation;
  const labels = reservation.labels && { labels: [...reservation.labels] };
  return refined
    ? { reservations: [{ type: dynamic ? 'DYNAMIC' : 'STATIC', role, principal, labels }] }
    : { role, reservation: dynamic ? { principal, labels } : undefined, reservations: [] };
}

/** Expects resources in which `resourceProblem` finds nothing. */
export function readResources(resources: readonly Resource[]): Resources {
  return sum(
    resources.map((resource): Pool => ({
      name: resource.name,
      reservation: readReservation(resource),
      amount:
        resource.ranges?.range.map(({ begin, end }) => [begin, end] as const) ??
        thousandths(resource.scalar?.value ?? 0),
    })),
  );
}

function readReservation({
  role = '*',
  reservation,
  reservations: [refined],
}: Resource): Reservation | undefined {
  if (!refined && role === '*') return undefined;
  const { principal, labels } = refined ?? reservation ?? {};
  return {
    role: refined?.role ?? role,
    dynamic: refined ? refined.type === 'DYNAMIC' : reservation !== undefined,
    principal,
    labels: labels?.labels,
  };
}

export function resourceProblem(resource: Resource): string | undefined {
  const problem = valueProblem(resource) ?? reservationProblem(resource);
  return problem && `resource '${resource.name}' ${problem}`;
}

function valueProblem({ name, type, scalar, ranges }: Resource): string | undefined {
  if (name === '') return 'has no name';
  if (type === 'SCALAR' && scalar && !ranges) {
    if (scalar.value < 0) return 'is negative';
    if (scalar.value > 0 && thousandths(scalar.value) === 0) return 'rounds to zero';
    return name === 'gpus' && thousandths(scalar.value) % 1000 !== 0 ? 'is not a whole number' : undefined;
  }
  if (type !== 'RANGES' || !ranges || scalar) return `has a value that does not match its type ${type}`;
  const sorted = ranges.range.toSorted((a, b) => a.begin - b.begin);
  if (sorted.some(({ begin, end }) => begin > end)) return 'has a reversed range';
  return sorted.some(({ begin }, index) => begin <= (sorted[index - 1]?.end ?? -Infinity))
    ? 'has overlapping ranges'
    : undefined;
}

function reservationProblem({ role, reservation, reservations }: Resource): string | undefined {
  const [refined, ...deeper] = reservations;
  if (!refined) return reservation && (role ?? '*') === '*' ? "is dynamically reserved for '*'" : undefined;
  if (deeper.length > 0) return 'has a refined reservation, which was not offered';
  if (!refined.type || !refined.role) return 'has a reservation without type or role';
  return role !== undefined && role !== refined.role ? 'names two different roles' : undefined;
}
