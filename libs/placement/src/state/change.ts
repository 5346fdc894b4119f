/**
 * What can happen in a cluster that may help a waiting pod. A pod that is edited leaves and arrives. `storage` is
 * more supply for anyone, and `pvc NAMESPACE/NAME` concerns only the pods that use that PVC.
 */
export type Change =
  'node' | 'pod-arrived' | 'pod-left' | 'namespace' | 'budget' | 'storage' | `pvc ${string}`;
