import { Dice, numbered, pod, type Manifest } from '@tender/harness';

const FINALIZERS = ['example.com/one', 'example.com/two'];

/** Each with the fields that it cannot do without. */
const KINDS = [
  { apiVersion: 'v1', kind: 'ConfigMap', resource: 'configmaps' },
  { apiVersion: 'v1', kind: 'Secret', resource: 'secrets' },
  { apiVersion: 'v1', kind: 'Service', resource: 'services', spec: { clusterIP: 'None' } },
  { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', resource: 'leases' },
  { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', resource: 'roles' },
  { apiVersion: 'example.com/v1', kind: 'Widget', resource: 'widgets' },
  // Unless the request says otherwise, deleting a Job orphans its pods, by means of a finalizer.
  {
    apiVersion: 'batch/v1',
    kind: 'Job',
    resource: 'jobs',
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app' }] } } },
  },
];

/** Where each kind of a scenario is found. */
export const COLLECTIONS = [{ apiVersion: 'v1', resource: 'pods' }, ...KINDS].map(
  ({ apiVersion, resource }) => ({
    root: apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`,
    resource,
  }),
);

export interface Scenario {
  readonly name: string;
  readonly doomed: boolean;
  /** The namespace, and then its content. */
  readonly manifests: readonly Manifest[];
}

export function randomScenarios(seed: number, count: number): Scenario[] {
  const dice = new Dice(seed);
  return numbered('random-', count).map((name) => ({
    name,
    doomed: dice.chance(0.9),
    manifests: [randomNamespace(dice, name), ...randomPods(dice, name), ...randomObjects(dice, name)],
  }));
}

const finalizers = (dice: Dice, probability: number) =>
  dice.maybe(probability, () => FINALIZERS.slice(dice.between(0, 1)));

function randomNamespace(dice: Dice, name: string): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, finalizers: finalizers(dice, 0.2) },
    spec: { finalizers: finalizers(dice, 0.2) },
  };
}

function randomPods(dice: Dice, namespace: string): Manifest[] {
  return numbered('pod-', dice.between(0, 3)).map((name) =>
    pod(name, {
      namespace,
      schedulerName: dice.one('tender', 'default-scheduler'),
      finalizers: finalizers(dice, 0.15),
      // No kubelet runs, so a bound pod stays for as long as its grace period lasts.
      nodeName: dice.maybe(0.4, () => 'somewhere'),
      terminationGracePeriodSeconds: dice.one(0, 3600),
      status: dice.maybe(0.3, () => ({ phase: dice.one('Running', 'Succeeded', 'Failed') })),
    }),
  );
}

function randomObjects(dice: Dice, namespace: string): Manifest[] {
  return numbered('object-', dice.between(0, 8)).map((name) => {
    const { apiVersion, kind, spec } = dice.one(...KINDS);
    return { apiVersion, kind, metadata: { namespace, name, finalizers: finalizers(dice, 0.2) }, spec };
  });
}
