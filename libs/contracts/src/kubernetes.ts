import type * as api from '@kubernetes/client-node';

/** A generated type as it arrives in JSON, where times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

/** The API server fills these in on every object that it stores. */
export type StoredMetadata = Wire<api.V1ObjectMeta> & { name: string; uid: string; resourceVersion: string };

export interface KubeObject {
  metadata: StoredMetadata;
}

export type Stored<T> = Omit<Wire<T>, 'metadata'> & KubeObject;

export type Pod = Stored<api.V1Pod> & { metadata: { namespace: string }; spec: Wire<api.V1PodSpec> };
export type Node = Stored<api.V1Node>;
