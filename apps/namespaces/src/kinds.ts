import { path } from '@tender/kube';

export interface GroupVersion {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
}

/** A resource whose objects go with their namespace. */
export interface Kind extends GroupVersion {
  readonly resource: string;
  readonly verbs: readonly string[];
}

export interface ResourceList extends GroupVersion {
  readonly resources: readonly { name: string; namespaced: boolean; verbs: readonly string[] }[];
}

export const PODS: Kind = {
  group: '',
  version: 'v1',
  resource: 'pods',
  verbs: ['list', 'delete', 'deletecollection'],
};

/** As the stock controller writes it, so a core resource ends in a dot. */
export const nameOf = ({ resource, group }: Pick<Kind, 'resource' | 'group'>) => `${resource}.${group}`;

export const rootOf = ({ group, version }: GroupVersion) =>
  group ? path`/apis/${group}/${version}` : path`/api/${version}`;

/** Each namespaced resource that can be deleted, in the first of the lists that has it. */
export function kindsOf(lists: readonly ResourceList[]): Kind[] {
  const kinds = new Map<string, Kind>();
  for (const { group, version, resources } of lists) {
    for (const { name: resource, namespaced, verbs } of resources) {
      const kind = { group, version, resource, verbs };
      if (namespaced && verbs.includes('delete') && !resource.includes('/') && !kinds.has(nameOf(kind)))
        kinds.set(nameOf(kind), kind);
    }
  }
  return [...kinds.values()];
}
