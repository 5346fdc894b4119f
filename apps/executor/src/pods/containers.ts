import { isSidecar, parseMilli, toUnits, type PodSpec } from '@tender/kube-model';

export type Container = PodSpec['containers'][number];

/** The groups that run at the same time: each init container with the sidecars before it, and then the rest. */
export function stagesOf({ initContainers = [], containers }: PodSpec): Container[][] {
  const inits = initContainers.flatMap((container, index) =>
    isSidecar(container) ? [] : [[...initContainers.slice(0, index).filter(isSidecar), container]],
  );
  return [...inits, [...initContainers.filter(isSidecar), ...containers]];
}

export function mapContainers(spec: PodSpec, change: (container: Container) => Container): PodSpec {
  const { initContainers, containers } = spec;
  return {
    ...spec,
    ...(initContainers && { initContainers: initContainers.map(change) }),
    containers: containers.map(change),
  };
}

/** In the units of a loan. */
export function amountIn(list: Readonly<Record<string, string>> | undefined, resource: string) {
  const quantity = list?.[resource];
  return quantity === undefined ? undefined : Number(toUnits(resource, parseMilli(quantity)));
}

/** As in Kubernetes, a limit stands in for a missing request. */
export const requestOf = ({ resources }: Pick<Container, 'resources'>, resource: string) =>
  amountIn(resources?.requests, resource) ?? amountIn(resources?.limits, resource) ?? 0;

export const sum = (amounts: readonly number[]) => amounts.reduce((total, amount) => total + amount, 0);

export const peakRequestOf = (spec: PodSpec, resource: string) =>
  Math.max(...stagesOf(spec).map((stage) => sum(stage.map((container) => requestOf(container, resource)))));
