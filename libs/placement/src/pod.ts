import { refOf, type Pod, type PodRef } from '@tender/contracts';
import { LRUCache } from 'lru-cache';
import { demandSourceOf, readDemand, type Demand } from './demand.js';
import type { Labels } from './selector.js';

/** All that placement keeps of a pod. */
export interface PodInfo extends PodRef {
  readonly labels: Labels;
  readonly demand: Demand;
  readonly terminating: boolean;
}

export const nameOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace}/${name}`;

/** Turns pods into records, and gives pods that ask for the same the same Demand. */
export class PodReader {
  private readonly demands = new LRUCache<string, Demand>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: (_demand, key) => key.length,
  });
  private lastId = 0;

  read(pod: Pod): PodInfo {
    return {
      ...refOf(pod),
      labels: pod.metadata.labels ?? {},
      demand: this.demandOf(pod),
      terminating: pod.metadata.deletionTimestamp !== undefined,
    };
  }

  private demandOf(pod: Pod): Demand {
    const source = demandSourceOf(pod);
    const key = JSON.stringify(source);
    let demand = this.demands.get(key);
    if (!demand) this.demands.set(key, (demand = readDemand(++this.lastId, source)));
    return demand;
  }
}
