import type { Amounts } from '@tender/contracts';
import { containersOf, formatAmount, type PodSpec } from '@tender/kube-model';
import { amountIn, mapContainers, requestOf, stagesOf, sum, type Container } from './containers.js';

/** A limit of 0 would mean none, and with less than this a container cannot start. */
const LEAST = { cpu: 10, memory: 16 * 1024 * 1024 };

type Limited = keyof typeof LEAST;
type HasResources = Pick<Container, 'resources'>;

/** Gives every container limits, such that the pod as a whole cannot take more than was lent. */
export function withLimits(spec: PodSpec, lent: Amounts): PodSpec {
  return limit(limit(spec, 'cpu', lent.cpu ?? 0), 'memory', lent.memory ?? 0);
}

function limit(spec: PodSpec, resource: Limited, lent: number): PodSpec {
  const podLimit = limitOf(spec, resource);
  if (podLimit) {
    // The pod's own cgroup bounds the sum, so its containers may go on sharing.
    const ceiling = Math.min(podLimit, lent);
    return mapContainers(setLimit(spec, resource, ceiling), (container) =>
      setLimit(container, resource, Math.min(limitOf(container, resource) ?? ceiling, ceiling)),
    );
  }
  // A sidecar runs in several stages, and must fit each.
  const limits = new Map(containersOf(spec).map((container) => [container, Infinity]));
  for (const stage of stagesOf(spec))
    for (const [container, amount] of shareOut(stage, resource, lent))
      limits.set(container, Math.min(amount, limits.get(container) ?? amount));
  return mapContainers(spec, (container) => setLimit(container, resource, limits.get(container) ?? lent));
}

/** Each gets its request. What is left goes first to the limits that they set, and then equally to those with none. */
function shareOut(stage: readonly Container[], resource: Limited, lent: number): [Container, number][] {
  const claims = stage.map((container) => {
    const own = limitOf(container, resource);
    const floor = Math.max(requestOf(container, resource), Math.min(own ?? Infinity, LEAST[resource]));
    return { container, own, floor, extra: Math.max((own ?? 0) - floor, 0) };
  });
  const spare = Math.max(lent - sum(claims.map(({ floor }) => floor)), 0);
  const extraWanted = sum(claims.map(({ extra }) => extra));
  const unlimited = claims.filter(({ own }) => own === undefined).length;
  if (extraWanted + unlimited * LEAST[resource] <= spare || extraWanted === 0) {
    const share = Math.floor((spare - extraWanted) / unlimited);
    return claims.map(({ container, own, floor }) => [container, own ?? floor + share]);
  }
  // Their own limits exceed the loan, so all shrink in proportion. One without a limit counts as wanting everything.
  const extraWantedBy = ({ own, extra }: (typeof claims)[number]) => (own === undefined ? spare : extra);
  const scale = Math.min(spare / sum(claims.map(extraWantedBy)), 1);
  return claims.map((claim) => [claim.container, claim.floor + Math.floor(extraWantedBy(claim) * scale)]);
}

const limitOf = ({ resources }: HasResources, resource: Limited) =>
  amountIn(resources?.limits, resource) || undefined;

function setLimit<T extends HasResources>(holder: T, resource: Limited, amount: number): T {
  if (limitOf(holder, resource) === amount) return holder;
  const { requests, limits } = holder.resources ?? {};
  const quantity = (units: number) => formatAmount(resource, BigInt(units));
  return {
    ...holder,
    resources: {
      ...holder.resources,
      // The kubelet would fill a missing request from the limit, and then find no room for the next pod.
      requests: { [resource]: quantity(Math.min(requestOf(holder, resource), amount)), ...requests },
      limits: { ...limits, [resource]: quantity(amount) },
    },
  };
}
