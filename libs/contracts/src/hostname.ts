import type { PodSpec } from '@tender/kube-model';

const MAX_HOSTNAME = 63;

/** Cut as a kubelet cuts it. A pod's name may have dots, but `spec.hostname` may not. */
export const hostnameOf = (name: string, { hostname }: PodSpec) =>
  hostname || name.slice(0, MAX_HOSTNAME).replaceAll('.', '-').replace(/-+$/, '');
