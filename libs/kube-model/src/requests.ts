import type { V1Container } from '@kubernetes/client-node';
import { conditionOf } from './pod-state.js';
import { parseMilli, toUnits } from './quantity.js';
import type { Pod } from './types.js';

/** Amounts by resource name, in counting units. */
export type Resources = ReadonlyMap<string, bigint>;

type ResourceList = Readonly<Record<string, string>>;

/** One container's requests from its spec and status. For each resource, the largest counts. */
type RequestCandidates = readonly (ResourceList | undefined)[];

/** All that a pod's request depends on. */
export interface RequestSource {
  readonly containers: readonly RequestCandidates[];
  readonly initContainers: readonly { readonly sidecar: boolean; readonly candidates: RequestCandidates }[];
  readonly podLevel: ResourceList | undefined;
  readonly overhead: ResourceList | undefined;
  /** Set only beside `podLevel`, which counts differently in scores once the pod is bound. */
  readonly bound: boolean;
}

export const isSidecar = (container: Pick<V1Container, 'restartPolicy'>) =>
  container.restartPolicy === 'Always';

export function requestSourceOf(pod: Pod): RequestSource {
  const { containers, initContainers = [], resources, overhead } = pod.spec;
  return {
    containers: containers.map((container) => runningCandidates(pod, container)),
    initContainers: initContainers.map((container) =>
      isSidecar(container)
        ? { sidecar: true, candidates: runningCandidates(pod, container) }
        : { sidecar: false, candidates: [container.resources?.requests] },
    ),
    podLevel: resources?.requests,
    overhead,
    bound: !!pod.spec.nodeName && Object.keys(resources?.requests ?? {}).length > 0,
  };
}

/** During a resize, the container may hold the old amount or the new one. */
function runningCandidates(
  pod: Pod,
  { name, resources }: Pick<V1Container, 'name' | 'resources'>,
): RequestCandidates {
  const named = (status: { name: string }) => status.name === name;
  const status = pod.status?.containerStatuses?.find(named) ?? pod.status?.initContainerStatuses?.find(named);
  if (!status?.resources) return [resources?.requests];
  const held = [status.resources.requests, status.allocatedResources];
  return conditionOf(pod, 'PodResizePending')?.reason === 'Infeasible'
    ? held
    : [resources?.requests, ...held];
}

/** A pod's effective requests. `defaults` apply to resources that a container does not request. */
export function totalRequests(source: RequestSource, defaults?: ResourceList): Resources {
  if (!defaults) return inUnits(milliRequests(source, new Map()));
  // kube-scheduler's allocation score overlooks a pending pod's pod-level requests.
  if (!source.bound) return inUnits(milliRequests({ ...source, podLevel: undefined }, read(defaults)));
  // Once bound, such a pod gets a default only for resources that it requests nowhere.
  const asked = milliRequests(source, new Map());
  return inUnits(milliRequests(source, new Map([...read(defaults)].filter(([name]) => !asked.has(name)))));
}

function milliRequests(source: RequestSource, defaults: Resources): Resources {
  const amountsOf = (candidates: RequestCandidates) =>
    new Map([...defaults, ...candidates.map(read).reduce(larger, new Map())]);
  let sidecars: Resources = new Map();
  let initPeak: Resources = new Map();
  for (const { sidecar, candidates } of source.initContainers) {
    const running = sum(sidecars, amountsOf(candidates));
    if (sidecar) sidecars = running;
    else initPeak = larger(initPeak, running);
  }
  const containers = larger(source.containers.map(amountsOf).reduce(sum, sidecars), initPeak);
  const podLevel = [...read(source.podLevel)].filter(([name]) => /^(cpu|memory|hugepages-.*)$/.test(name));
  return sum(new Map([...containers, ...podLevel]), read(source.overhead));
}

export const readResources = (list: ResourceList | undefined): Resources => inUnits(read(list));

function read(list: ResourceList = {}): Resources {
  return new Map(Object.entries(list).map(([name, quantity]) => [name, parseMilli(quantity)]));
}

/** Rounds once, after summing. A resource at zero is left out, so that it is never checked. */
function inUnits(milli: Resources): Resources {
  return new Map(
    [...milli].filter(([, amount]) => amount > 0n).map(([name, amount]) => [name, toUnits(name, amount)]),
  );
}

function combine(a: Resources, b: Resources, join: (x: bigint, y: bigint) => bigint): Resources {
  const result = new Map(a);
  for (const [name, amount] of b) result.set(name, join(a.get(name) ?? 0n, amount));
  return result;
}

const sum = (a: Resources, b: Resources) => combine(a, b, (x, y) => x + y);
const larger = (a: Resources, b: Resources) => combine(a, b, (x, y) => (x > y ? x : y));
