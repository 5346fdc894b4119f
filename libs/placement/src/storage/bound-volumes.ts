import type { PodInfo } from '../model/pod.js';
import type { VolumeInfo } from './records.js';
import type { Storage } from './storage.js';

export function boundVolumesOf({ requirements }: PodInfo, storage: Storage): VolumeInfo[] {
  return requirements.volumes.pvcs.flatMap(({ key }) => {
    const pvc = storage.pvcs.get(key);
    return (pvc?.bound && storage.volumes.get(pvc.volumeName ?? '')) || [];
  });
}
