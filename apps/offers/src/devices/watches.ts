import { RESOURCE_API, type ReflectorOptions } from '@tender/kube';
import type { DeviceTaintRule, KubeObject } from '@tender/kube-model';
import type { Ledger } from '@tender/scheduling';

/** Kubernetes 1.34 to 1.37 each serve them under other versions, if at all. */
const TAINT_RULE_VERSIONS = ['v1', 'v1beta2', 'v1alpha3'];
const TAINT_RULE_RETRY_MS = 30_000;

export interface Sink<T> {
  observe(object: T): void;
  forget(uid: string): void;
}

export type WatchOptions = Partial<
  Pick<
    ReflectorOptions<KubeObject>,
    'listed' | 'takenAsEmpty' | 'absentRetryMs' | 'signal' | 'stale' | 'query'
  >
>;

/** `watch` takes what it may not read as empty. Other pods are then placed as ever, but no device is given out. */
export function watchDevices<Watch>(
  { cluster, devices }: Ledger,
  watch: <T extends KubeObject>(path: string, sink: Sink<T>, options: WatchOptions) => Watch,
): Watch[] {
  const { resourceClaims, inventory } = cluster.devices;
  const start = <T extends KubeObject>(path: string, sink: Sink<T>, isOptional = false) => {
    devices.setReadable(path, 'it is being listed');
    return watch(path, sink, {
      listed: () => devices.setReadable(path, undefined),
      takenAsEmpty: (problem, isInstalled) =>
        devices.setReadable(path, isOptional && !isInstalled ? undefined : problem),
      absentRetryMs: isOptional ? TAINT_RULE_RETRY_MS : undefined,
    });
  };
  // A rule that is served under two versions stays when an upgrade drops one of them.
  const versionsOf = new Map<string, Set<string>>();
  const rulesAt = (version: string): Sink<DeviceTaintRule> => ({
    observe(rule) {
      versionsOf.set(rule.metadata.uid, new Set(versionsOf.get(rule.metadata.uid)).add(version));
      inventory.taintRules.observe(rule);
    },
    forget(uid) {
      const versions = versionsOf.get(uid);
      if (!versions?.delete(version) || versions.size > 0) return;
      versionsOf.delete(uid);
      inventory.taintRules.forget(uid);
    },
  });
  return [
    start(`${RESOURCE_API}/resourceclaims`, resourceClaims),
    start(`${RESOURCE_API}/resourceslices`, inventory.slices),
    start(`${RESOURCE_API}/deviceclasses`, inventory.classes),
    ...TAINT_RULE_VERSIONS.map((version) =>
      start(`/apis/resource.k8s.io/${version}/devicetaintrules`, rulesAt(version), true),
    ),
  ];
}
