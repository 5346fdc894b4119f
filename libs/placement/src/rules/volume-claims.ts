import type { Refusal, Rule } from '../rule.js';
import type { ClaimUse } from '../storage/pod-volumes.js';
import type { Storage } from '../storage/storage.js';

export class ClaimUnusable implements Refusal {
  readonly kind = 'volume-claim';
  readonly evictionHelps = false;

  constructor(
    readonly detail: string,
    readonly remedy: string,
    readonly summary: readonly string[] = [detail],
  ) {}
}

/** Faults of a pod's volume claims that no node can cure. */
export const volumeClaims: Rule = {
  curedBy: ['storage'],
  prepare({ demand }, { storage }) {
    const blocked = demand.volumes.claims
      .map((use) => faultOf(use, storage))
      .find((fault) => fault !== undefined);
    return blocked && { blocked };
  },
};

function faultOf({ key, name, ownerUid }: ClaimUse, storage: Storage): ClaimUnusable | undefined {
  const claim = storage.claims.get(key);
  const it = `persistentvolumeclaim "${name}"`;
  if (!claim && ownerUid)
    return new ClaimUnusable(
      `waiting for ephemeral volume controller to create the ${it}`,
      'check that kube-controller-manager runs',
    );
  if (!claim) return new ClaimUnusable(`${it} not found`, `create the ${it}`);
  if (claim.lost)
    return new ClaimUnusable(
      `${it} bound to non-existent persistentvolume "${claim.volumeName}"`,
      `restore the volume, or replace the ${it}`,
    );
  if (claim.terminating)
    return new ClaimUnusable(`${it} is being deleted`, `create the ${it} again once it has gone`);
  if (ownerUid && claim.ownerUid !== ownerUid)
    return new ClaimUnusable(`${it} was not created for this pod`, `delete the ${it}`);
  if (claim.bound) {
    if (storage.volumes.get(claim.volumeName ?? '')) return undefined;
    return new ClaimUnusable(
      `persistentvolume "${claim.volumeName}" not found`,
      `restore the volume, or replace the ${it}`,
    );
  }
  const storageClass = storage.classes.get(claim.className);
  if (!claim.volumeName && storageClass?.waitsForConsumer) return undefined;
  const lacksClass = claim.className !== '' && !storageClass;
  return new ClaimUnusable(
    `${it} is not bound${lacksClass ? `, and its storage class "${claim.className}" does not exist` : ''}`,
    lacksClass ? `create the storage class "${claim.className}"` : `provide a volume for the ${it}`,
    ['pod has unbound immediate PersistentVolumeClaims'],
  );
}
