import type { ClaimUse } from '../../storage/pod-volumes.js';
import type { ClaimInfo } from '../../storage/records.js';
import type { Storage } from '../../storage/storage.js';
import type { Filter, Refusal } from '../filter.js';

export class ClaimUnusable implements Refusal {
  readonly evictionHelps = false;

  constructor(
    readonly detail: string,
    readonly remedy: string,
    readonly summary: readonly string[] = [detail],
  ) {}
}

/** Faults of a pod's volume claims that no node can cure. */
export const volumeClaims: Filter = {
  curedBy: ['storage'],
  prepare({ demand }, { storage }) {
    for (const faultOf of FAULTS) {
      for (const use of demand.volumes.claims) {
        const blocked = faultOf(use, storage.claims.get(use.key), storage);
        if (blocked) return { blocked };
      }
    }
    return undefined;
  },
};

type Fault = (use: ClaimUse, claim: ClaimInfo | undefined, storage: Storage) => ClaimUnusable | undefined;

const nameOf = ({ name }: ClaimUse) => `persistentvolumeclaim "${name}"`;

const missing: Fault = (use, claim) =>
  claim || use.ownerUid
    ? undefined
    : new ClaimUnusable(`${nameOf(use)} not found`, `create the ${nameOf(use)}`);

const unusable: Fault = (use, claim) => {
  const it = nameOf(use);
  if (!claim)
    return new ClaimUnusable(
      `waiting for ephemeral volume controller to create the ${it}`,
      'check that kube-controller-manager runs',
    );
  if (claim.lost)
    return new ClaimUnusable(
      `${it} bound to non-existent persistentvolume "${claim.volumeName}"`,
      `restore the volume, or replace the ${it}`,
    );
  if (claim.terminating)
    return new ClaimUnusable(`${it} is being deleted`, `create the ${it} again once it has gone`);
  if (use.ownerUid && claim.ownerUid !== use.ownerUid)
    return new ClaimUnusable(`${it} was not created for this pod`, `delete the ${it}`);
  return undefined;
};

const unbound: Fault = (use, claim, { classes }) => {
  if (!claim || claim.bound) return undefined;
  const storageClass = classes.get(claim.className);
  if (!claim.volumeName && storageClass?.waitsForConsumer) return undefined;
  const it = nameOf(use);
  const lacksClass = claim.className !== '' && !storageClass;
  return new ClaimUnusable(
    `${it} is not bound${lacksClass ? `, and its storage class "${claim.className}" does not exist` : ''}`,
    lacksClass ? `create the storage class "${claim.className}"` : `provide a volume for the ${it}`,
    ['pod has unbound immediate PersistentVolumeClaims'],
  );
};

const volumeGone: Fault = (use, claim, { volumes }) => {
  if (!claim?.bound || volumes.get(claim.volumeName ?? '')) return undefined;
  return new ClaimUnusable(
    `persistentvolume "${claim.volumeName}" not found`,
    `restore the volume, or replace the ${nameOf(use)}`,
  );
};

/** kube-scheduler looks for each of these in all of a pod's claims before it looks for the next. */
const FAULTS = [missing, unusable, unbound, volumeGone];
