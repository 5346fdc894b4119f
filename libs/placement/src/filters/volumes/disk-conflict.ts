import { nameOf } from '../../model/pod.js';
import type { Filter, Refusal } from '../filter.js';

export class DiskInUse implements Refusal {
  readonly evictionHelps = true;
  readonly summary = ['node(s) had no available disk'];

  constructor(
    readonly disk: string,
    readonly holder: string,
  ) {}

  get detail() {
    return `${this.disk} is in use by ${this.holder}`;
  }

  get remedy() {
    return `remove ${this.holder}`;
  }
}

export const diskConflict: Filter = {
  curedBy: ['node', 'pod-left'],
  prepare({ requirements }) {
    const wanted = requirements.volumes.disks;
    if (wanted.length === 0) return undefined;
    return {
      refuse(node) {
        for (const pod of node.pods.values()) {
          const held = pod.requirements.volumes.disks.find((used) =>
            wanted.some((want) => want.id === used.id && !(want.readOnly && used.readOnly)),
          );
          if (held) return new DiskInUse(held.id, nameOf(pod));
        }
        return undefined;
      },
    };
  },
};
