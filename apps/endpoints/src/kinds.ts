import type { KubeObject } from '@tender/kube-model';
import { readEndpoints, type EndpointsRecord } from './endpoints-plan.js';
import { LABELS, MANAGERS } from './labels.js';
import { readSlice, type SliceRecord } from './slice-plan.js';

/** Where the objects of one published kind are found, and what is kept of them. */
export interface Kind<Item> {
  readonly group: string;
  readonly resource: string;
  /** The objects that can be Tender's concern, by default and in place of the stock controllers. */
  readonly selectors: { readonly own: string; readonly replacing?: string };
  read(object: KubeObject): Item;
}

export const SLICES: Kind<SliceRecord> = {
  group: '/apis/discovery.k8s.io/v1',
  resource: 'endpointslices',
  selectors: {
    own: `${LABELS.sliceManager}=${MANAGERS.tender}`,
    replacing: `${LABELS.sliceManager} in (${MANAGERS.tender},${MANAGERS.stockSlices})`,
  },
  read: readSlice,
};

export const ENDPOINTS: Kind<EndpointsRecord> = {
  group: '/api/v1',
  resource: 'endpoints',
  selectors: { own: `${LABELS.endpointsManager}=${MANAGERS.tender}` },
  read: readEndpoints,
};
