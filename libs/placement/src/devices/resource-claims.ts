import type { Filter, Refusal } from '../filters/filter.js';

export class ResourceClaimsUnsupported implements Refusal {
  readonly evictionHelps = false;
  readonly summary = ['unsupported by Tender: resource claims (DRA)'];
  readonly remedy = 'ask for the devices as extended resources, or leave this pod to another scheduler';

  constructor(readonly claims: readonly string[]) {}

  get detail() {
    return `resource claims (DRA) are unsupported by Tender, and the pod has ${this.claims.join(', ')}`;
  }
}

/** Tender has no device allocator, and a pod that is bound without its devices would never start. */
export const resourceClaims: Filter = {
  curedBy: [],
  prepare: ({ requirements }) =>
    requirements.resourceClaims.length > 0
      ? { blocked: new ResourceClaimsUnsupported(requirements.resourceClaims) }
      : undefined,
};
