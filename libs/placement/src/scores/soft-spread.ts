import type { PodInfo } from '../model/pod.js';
import { readSpreadConstraint, type SpreadConstraint } from '../model/spread-constraints.js';
import type { Cluster } from '../state/cluster.js';
import type { DomainCounter } from '../state/domain-counter.js';
import { groupByCounters } from '../state/node-groups.js';
import { spreadCounter } from '../state/spread-counter.js';
import { isPacked } from './device-packing.js';
import { rangeOf, type Candidate, type Scorer } from './score.js';

const HOSTNAME = 'kubernetes.io/hostname';
const DEFAULTS = [
  { topologyKey: HOSTNAME, maxSkew: 3 },
  { topologyKey: 'topology.kubernetes.io/zone', maxSkew: 5 },
].map((constraint) => readSpreadConstraint({ ...constraint, whenUnsatisfiable: 'ScheduleAnyway' }));

/** ScheduleAnyway constraints or, for a pod with no constraint at all, a mild spread from its peers. */
export const softSpread: Scorer = {
  weight: 2,
  prepare(pod, cluster, policy) {
    const own = pod.requirements.spread.length > 0;
    if (!own && isPacked(pod, cluster, policy)) return undefined;
    const constraints = own ? pod.requirements.spread.filter(({ hard }) => !hard) : defaultsFor(pod, cluster);
    if (constraints.length === 0) return undefined;
    // Only the defaults put up with a node that lacks a key.
    const requiredKeys = own ? constraints.map(({ topologyKey }) => topologyKey) : [];
    const readings = constraints.map((constraint) => ({
      ...constraint,
      counter: spreadCounter(constraint, requiredKeys, pod, cluster, policy),
    }));
    const isScored = ({ node }: Candidate) =>
      requiredKeys.every((key) => Object.hasOwn(node.info.labels, key));
    return {
      isDefault: !own,
      grouping: groupByCounters(readings),
      score(candidates) {
        const scored = candidates.filter(isScored);
        const weighted = readings.map((reading) => ({
          ...reading,
          weight: Math.log(domainsAmong(scored, reading) + 2),
        }));
        const crowding = ({ node }: Candidate) =>
          Math.round(
            weighted.reduce((sum, { counter, weight, maxSkew }) => {
              const count = counter.countAt(node);
              return count === undefined ? sum : sum + count * weight + maxSkew - 1;
            }, 0),
          );
        const { min, max } = rangeOf(scored.map(crowding));
        return candidates.map((candidate) => {
          if (!isScored(candidate)) return 0;
          return max === 0 ? 100 : Math.floor((100 * (max + min - crowding(candidate))) / max);
        });
      },
    };
  },
};

function defaultsFor(pod: PodInfo, cluster: Cluster): SpreadConstraint[] {
  const selector = cluster.objects.peersOf(pod);
  return selector.length > 0 ? DEFAULTS.map((constraint) => ({ ...constraint, selector })) : [];
}

/** Nodes that lack the key count as one more domain, except that each host is its own. */
function domainsAmong(
  candidates: readonly Candidate[],
  { counter, topologyKey }: { counter: DomainCounter; topologyKey: string },
): number {
  const shared = new Set<string | undefined>();
  let single = 0;
  for (const { node, count } of candidates) {
    const domain = counter.domainOf(node);
    if (topologyKey === HOSTNAME || (counter.perNode && domain !== undefined)) single += count;
    else shared.add(domain);
  }
  return single + shared.size;
}
