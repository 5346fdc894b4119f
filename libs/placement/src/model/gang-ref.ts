import { FOREIGN_NAMES, NAMES } from '@tender/contracts';
import type { Pod } from '@tender/kube-model';
import { keyOf } from '../state/store.js';

/** A pod's word on which gang it belongs to. */
export interface GangRef {
  /** `namespace/name` */
  readonly key: string;
  /** Whether the size is in the PodGroup of that name. */
  readonly podGroup: boolean;
  /** The size annotation, as written. */
  readonly size: string | undefined;
}

/** Longer text is cut: it cannot be a sensible name or size, and it appears in messages. */
const MAX_LENGTH = 253;

/** Tender's own annotation wins over the coscheduling label. */
export function readGangRef({ metadata: { namespace, labels, annotations } }: Pod): GangRef | undefined {
  const named = annotations?.[NAMES.gangAnnotation];
  const name = named || labels?.[FOREIGN_NAMES.podGroupLabel];
  const size = annotations?.[NAMES.gangSizeAnnotation]?.slice(0, MAX_LENGTH);
  if (!name && size === undefined) return undefined;
  return {
    key: keyOf(namespace, name?.slice(0, MAX_LENGTH) ?? ''),
    podGroup: !named && !!name && size === undefined,
    size,
  };
}
