import type { PodInfo } from '../model/pod.js';
import type { VolumeInfo } from './records.js';
import type { Storage } from './storage.js';

export function boundVolumesOf({ demand }: PodInfo, storage: Storage): VolumeInfo[] {
  return demand.volumes.claims.flatMap(({ key }) => {
    const claim = storage.claims.get(key);
    return (claim?.bound && storage.volumes.get(claim.volumeName ?? '')) || [];
  });
}
