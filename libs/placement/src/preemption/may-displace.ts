import type { PodInfo } from '../model/pod.js';

/** Whether `taker` may have the room that `holder` runs in, has claimed or has reserved. */
export function mayDisplace(taker: PodInfo, holder: PodInfo): boolean {
  const sameGang = taker.gang !== undefined && taker.gang.key === holder.gang?.key;
  return holder.requirements.priority < taker.requirements.priority && !sameGang;
}
