import { nameOf } from '../../model/pod.js';
import type { Filter, Refusal } from '../filter.js';

export class PvcInUse implements Refusal {
  readonly evictionHelps = true;
  readonly summary = [
    'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
  ];

  constructor(
    readonly claim: string,
    readonly holder: string,
  ) {}

  get detail() {
    return `the ReadWriteOncePod claim ${this.claim} is in use by ${this.holder}`;
  }

  get remedy() {
    return `remove ${this.holder}`;
  }
}

export const readWriteOncePod: Filter = {
  curedBy: ['pod-left', 'storage'],
  prepare({ requirements }, { storage }) {
    const exclusive = requirements.volumes.pvcs.filter(({ key }) =>
      storage.pvcs.get(key)?.accessModes.includes('ReadWriteOncePod'),
    );
    if (exclusive.length === 0) return undefined;
    return {
      // A user anywhere bars every node.
      groupOf: () => '',
      refuse() {
        for (const { key, name } of exclusive) {
          const holder = storage.users.first(key);
          if (holder) return new PvcInUse(name, nameOf(holder));
        }
        return undefined;
      },
    };
  },
};
