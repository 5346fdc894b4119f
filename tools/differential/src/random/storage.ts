import type { V1PersistentVolumeSpec } from '@kubernetes/client-node';
import { FOREIGN_NAMES } from '@tender/contracts';
import {
  attachLimit,
  HOST,
  storageClass,
  volume,
  volumeClaim,
  ZONE,
  type Manifest,
  type Dice,
} from '@tender/harness';
import { randomNodeTerm } from './node-rules.js';
import {
  BETA_ZONE,
  BOUND_CLAIMS,
  DRIVER,
  EXCLUSIVE_CLAIMS,
  LATE_CLAIMS,
  NODE_NAMES,
  STATIC_VOLUMES,
  ZONES,
} from './vocabulary.js';

const STORAGE_API = 'storage.k8s.io/v1';
const REPORTING_DRIVER = 'metered.example.com';

export function randomStorage(dice: Dice): Manifest[] {
  return [
    ...classes(dice),
    ...boundClaims(dice),
    ...lateClaims(dice),
    ...faultyClaims(),
    ...attachments(dice),
  ];
}

/** The scenario starts to delete an object that is so marked. */
export function terminating(object: Manifest): Manifest {
  return { ...object, metadata: { ...object.metadata, deletionGracePeriodSeconds: 3600 } };
}

function classes(dice: Dice): Manifest[] {
  const zones = new Set(dice.few(2, () => dice.one(...ZONES)));
  const allowedTopologies = Array.from(zones, (zone) => ({
    matchLabelExpressions: [{ key: ZONE, values: [zone] }],
  }));
  const driver = (name: string, storageCapacity: boolean) => ({
    apiVersion: STORAGE_API,
    kind: 'CSIDriver',
    metadata: { name },
    spec: { storageCapacity },
  });
  return [
    storageClass('late'),
    storageClass('now', { volumeBindingMode: 'Immediate' }),
    storageClass('zonal', { provisioner: DRIVER, allowedTopologies }),
    storageClass('metered', { provisioner: REPORTING_DRIVER }),
    driver(DRIVER, false),
    driver(REPORTING_DRIVER, true),
    ...dice.few(3, (index) => ({
      apiVersion: STORAGE_API,
      kind: 'CSIStorageCapacity',
      metadata: { name: `room${index}`, namespace: 'default' },
      storageClassName: 'metered',
      nodeTopology: dice.one<object | undefined>(
        { matchLabels: { [ZONE]: dice.one(...ZONES) } },
        { matchLabels: { [HOST]: dice.one(...NODE_NAMES) } },
        {},
        undefined,
      ),
      capacity: dice.one('1Gi', '2Gi', '3Gi'),
      maximumVolumeSize: dice.maybe(0.3, () => dice.one('1Gi', '2Gi')),
    })),
  ];
}

function randomReach(dice: Dice): V1PersistentVolumeSpec {
  return { nodeAffinity: { required: { nodeSelectorTerms: dice.few(2, () => randomNodeTerm(dice)) } } };
}

function boundClaims(dice: Dice): Manifest[] {
  return [...BOUND_CLAIMS, ...EXCLUSIVE_CLAIMS].flatMap((name, index) => {
    const accessModes = [EXCLUSIVE_CLAIMS.includes(name) ? 'ReadWriteOncePod' : 'ReadWriteOnce'];
    const zones = dice.few(2, () => dice.one(...ZONES)).join('__');
    return [
      volumeClaim(name, { volumeName: name, accessModes }),
      volume(name, {
        accessModes,
        claimRef: { namespace: 'default', name },
        labels: index % 3 === 0 ? { [dice.one(ZONE, BETA_ZONE)]: zones } : undefined,
        ...dice.maybe(index % 3 === 1 ? 1 : 0.1, () => randomReach(dice)),
      }),
    ];
  });
}

function lateClaims(dice: Dice): Manifest[] {
  const shape = () => ({
    size: dice.one('1Gi', '2Gi', '3Gi'),
    volumeMode: dice.maybe(0.1, () => 'Block'),
    volumeAttributesClassName: dice.maybe(0.05, () => 'fast'),
  });
  const claims = LATE_CLAIMS.map((name, index) => {
    const claim = volumeClaim(name, {
      ...shape(),
      storageClassName: ['late', 'metered', 'zonal'][index % 3],
      accessModes: [dice.chance(0.15) ? 'ReadWriteMany' : 'ReadWriteOnce'],
      selector: dice.maybe(0.15, () => ({ matchLabels: { disk: 'ssd' } })),
    });
    const annotations = dice.maybe(0.15, () => ({
      [FOREIGN_NAMES.selectedNodeAnnotation]: dice.one(...NODE_NAMES),
    }));
    return { ...claim, metadata: { ...claim.metadata, annotations } };
  });
  const volumes = STATIC_VOLUMES.map((name, index) => {
    const made = volume(name, {
      ...shape(),
      // No two are of one size: kube-scheduler would take either, and that can decide a second claim's lot.
      size: `${dice.between(2, 3) * 1024 + index}Mi`,
      storageClassName: dice.one('late', 'late', 'late', 'metered', 'zonal'),
      accessModes: dice.chance(0.4) ? ['ReadWriteOnce', 'ReadWriteMany'] : ['ReadWriteOnce'],
      labels: dice.maybe(0.4, () => ({ disk: 'ssd' })),
      // Of two volumes that are promised to one claim, kube-scheduler takes either.
      claimRef: dice.maybe(0.2, () => ({ namespace: 'default', name: LATE_CLAIMS[index] })),
      ...(dice.chance(0.6) ? { on: dice.one(...NODE_NAMES) } : dice.maybe(0.5, () => randomReach(dice))),
    });
    if (dice.chance(0.1)) return { ...made, status: { phase: 'Released' } };
    return dice.chance(0.1) ? terminating(made) : made;
  });
  return [...claims, ...volumes];
}

function faultyClaims(): Manifest[] {
  const preset = volumeClaim('preset', { volumeName: 'static0' });
  return [
    terminating(volumeClaim('leaving')),
    { ...volumeClaim('lost', { volumeName: 'gone' }), status: { phase: 'Lost' } },
    volumeClaim('immediate', { storageClassName: 'now' }),
    { ...preset, metadata: { name: 'preset', namespace: 'default' } },
    volumeClaim('orphaned', { volumeName: 'gone' }),
  ];
}

function attachments(dice: Dice): Manifest[] {
  return NODE_NAMES.filter(() => dice.chance(0.6)).flatMap((nodeName) => [
    attachLimit(nodeName, dice.between(0, 3)),
    ...(dice.maybe(0.5, () => [
      {
        apiVersion: STORAGE_API,
        kind: 'VolumeAttachment',
        metadata: { name: nodeName },
        spec: { attacher: DRIVER, nodeName, source: { persistentVolumeName: dice.one(...BOUND_CLAIMS) } },
      },
    ]) ?? []),
  ]);
}
