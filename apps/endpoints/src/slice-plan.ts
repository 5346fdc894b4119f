import { isDeepStrictEqual } from 'node:util';
import type { EndpointSlice } from '@tender/kube-model';
import { portsKeyOf, signatureOf, type Backend, type Listing, type Port } from './backend.js';
import { LABELS, MANAGERS } from './labels.js';
import { labelsFor, metadataFor, readPublished, type Published } from './published.js';
import { keyOf, type ServiceRecord } from './service-record.js';

const MAX_ENDPOINTS_A_SLICE = 100;

export interface SliceRecord extends Published {
  readonly family: string;
  readonly portsKey: string;
  readonly entries: readonly { readonly pod: string; readonly signature: string }[];
}

/** A slice as it is to be. Without `earlier`, it is a new one. */
export interface Draft {
  readonly family: string;
  readonly ports: readonly Port[];
  readonly listings: Listing[];
  earlier?: SliceRecord;
  differs: boolean;
}

/** The endpoints that can share a slice. */
interface Group {
  readonly family: string;
  readonly ports: readonly Port[];
  /** Those in no draft yet, by pod UID. */
  readonly unplaced: Map<string, Listing>;
  readonly drafts: Draft[];
}

export function readSlice({ metadata, addressType, ports, endpoints }: EndpointSlice): SliceRecord {
  const key = keyOf({ namespace: metadata.namespace, name: metadata.labels?.[LABELS.serviceName] ?? '' });
  return {
    ...readPublished(metadata, key, metadata.labels?.[LABELS.sliceManager]),
    family: addressType,
    portsKey: portsKeyOf(ports ?? []),
    // An empty list arrives as null.
    entries: (endpoints ?? []).map((one) => ({ pod: one.targetRef?.uid ?? '', signature: signatureOf(one) })),
  };
}

export function sliceObject(service: ServiceRecord, draft: Draft, schedulerName: string) {
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: {
      generateName: `${service.name}-`,
      ...metadataFor(service, sliceLabels(service), schedulerName, draft.earlier),
    },
    addressType: draft.family,
    ports: draft.ports,
    endpoints: draft.listings.map(({ endpoint }) => endpoint),
  };
}

/** The fewest writes that make the slices right. An endpoint stays in the slice that it is in. */
export function planSlices(
  service: ServiceRecord,
  backends: Iterable<Backend>,
  existing: readonly SliceRecord[],
): { writes: Draft[]; deletions: SliceRecord[] } {
  const labels = sliceLabels(service);
  const groups = groupsOf(service, backends);
  const spare = new Set<SliceRecord>();
  for (const slice of existing.toSorted(ownFirst)) {
    const group = slice.owner === service.uid ? groups.get(`${slice.family} ${slice.portsKey}`) : undefined;
    const draft = group && keep(slice, group);
    if (!draft) spare.add(slice);
    else if (!isDeepStrictEqual(slice.labels, labels)) draft.differs = true;
  }
  for (const group of groups.values()) placeTheRest(group);

  const writes = [...groups.values()].flatMap(({ drafts }) => drafts.filter(({ differs }) => differs));
  for (const draft of writes.filter(({ earlier }) => !earlier)) {
    // One update does the work of a create and a delete. The family of a slice cannot change.
    draft.earlier = spare
      .values()
      .find(({ family, owner }) => family === draft.family && owner === service.uid);
    if (draft.earlier) spare.delete(draft.earlier);
  }
  // The garbage collector may be deleting the slices of a Service that is going.
  return { writes: writes.filter(({ earlier }) => earlier || !service.deleting), deletions: [...spare] };
}

const sliceLabels = (service: ServiceRecord) =>
  labelsFor(service, { [LABELS.serviceName]: service.name, [LABELS.sliceManager]: MANAGERS.tender });

const ownFirst = (a: SliceRecord, b: SliceRecord) =>
  Number(b.manager === 'tender') - Number(a.manager === 'tender') || (a.name < b.name ? -1 : 1);

/** A family with no endpoints has one empty group, whose empty slice tells readers just that. */
function groupsOf({ families }: ServiceRecord, backends: Iterable<Backend>): Map<string, Group> {
  const groups = new Map<string, Group>();
  const groupOf = (family: string, portsKey: string, ports: readonly Port[]) => {
    const key = `${family} ${portsKey}`;
    const group: Group = groups.get(key) ?? { family, ports, unplaced: new Map(), drafts: [] };
    groups.set(key, group);
    return group;
  };
  for (const { uid, listings, portsKey, ports, inSlices } of backends)
    if (inSlices) for (const one of listings) groupOf(one.family, portsKey, ports).unplaced.set(uid, one);
  for (const family of families)
    if (!groups.values().some((group) => group.family === family)) groupOf(family, '', []);
  return groups;
}

/** Makes a draft of what is still wanted in the slice, if there is a use for it. */
function keep(slice: SliceRecord, { family, ports, unplaced, drafts }: Group): Draft | undefined {
  const isPlaceholder = unplaced.size === 0 && drafts.length === 0;
  const draft: Draft = { family, ports, listings: [], earlier: slice, differs: false };
  for (const { pod, signature } of slice.entries) {
    const listing = draft.listings.length < MAX_ENDPOINTS_A_SLICE ? unplaced.get(pod) : undefined;
    if (listing?.signature !== signature) draft.differs = true;
    if (!listing) continue;
    draft.listings.push(listing);
    unplaced.delete(pod);
  }
  if (draft.listings.length === 0 && !isPlaceholder) return undefined;
  drafts.push(draft);
  return draft;
}

/** First into slices that are written anyway, then into new ones, and a remainder where it fits whole. */
function placeTheRest({ family, ports, unplaced, drafts }: Group): void {
  const rest = [...unplaced.values()];
  const roomIn = ({ listings }: Draft) => MAX_ENDPOINTS_A_SLICE - listings.length;
  const fill = (draft: Draft) => {
    draft.listings.push(...rest.splice(0, roomIn(draft)));
    draft.differs = true;
  };
  drafts.filter(({ differs }) => differs).forEach(fill);
  while (rest.length > 0 || drafts.length === 0) {
    const [tightest] = drafts
      .filter((one) => roomIn(one) >= rest.length)
      .sort((a, b) => roomIn(a) - roomIn(b));
    const draft = tightest ?? { family, ports, listings: [], differs: true };
    if (!tightest) drafts.push(draft);
    fill(draft);
  }
}
