import { NAMES } from '@tender/contracts';
import type { Dice } from '../engine/dice.js';
import type { Draft } from '../fakes/store.js';
import { SCHEDULER } from '../world.js';

export const NAMESPACE = 'default';
export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';
export const TAINT = { key: 'dedicated', effect: 'NoSchedule' };
export const HOST_PORTS = [31000, 31001] as const;

/** What the pods of one group have in common. */
export interface Shape {
  readonly app: string;
  readonly cpu: number;
  readonly memoryMi: number;
  readonly priority: number;
  readonly hostPort?: number;
  /** The topology key of a required anti-affinity, and the group that it avoids. */
  readonly avoids?: { readonly key: string; readonly app: string };
  readonly spreads?: boolean;
  readonly tolerates?: readonly string[];
  readonly selector?: Record<string, string>;
  readonly gangSize?: number;
}

export function randomShape(dice: Dice, app: string, rival: string, gangSize?: number): Shape {
  const rule = dice.one('none', 'none', 'port', 'apart', 'rival', 'spread', 'zone');
  const lent = dice.chance(0.45);
  return {
    app,
    gangSize,
    cpu: dice.one(500, 1000, 1000, 2000),
    memoryMi: dice.one(256, 256, 2048),
    priority: dice.one(0, 0, 0, 10, 100),
    tolerates: [...(lent ? [NAMES.lent] : []), ...(dice.chance(0.3) ? [TAINT.key] : [])],
    ...(lent && dice.chance(0.4) && { selector: { [NAMES.lent]: 'true' } }),
    ...(rule === 'port' && { hostPort: dice.one(...HOST_PORTS) }),
    ...(rule === 'apart' && { avoids: { key: HOSTNAME, app } }),
    ...(rule === 'rival' && { avoids: { key: dice.one(HOSTNAME, ZONE), app: rival } }),
    // Whether a spread gang fits depends on the order of its members, which the oracle would have to search.
    ...(rule === 'spread' && !gangSize && { spreads: true }),
    ...(rule === 'zone' && { selector: { [ZONE]: 'a' } }),
  };
}

export function podOf(name: string, shape: Shape): Draft {
  const {
    app,
    cpu,
    memoryMi,
    priority,
    hostPort,
    avoids,
    spreads,
    tolerates = [],
    selector,
    gangSize,
  } = shape;
  const ofGang = {
    [NAMES.gangAnnotation]: app,
    [NAMES.gangSizeAnnotation]: String(gangSize),
    [NAMES.gangOnLentAnnotation]: 'true',
  };
  const container = {
    name: 'main',
    image: 'pause',
    resources: { requests: { cpu: `${cpu}m`, memory: `${memoryMi}Mi` } },
    ...(hostPort && { ports: [{ containerPort: 80, hostPort, protocol: 'TCP' }] }),
  };
  const apart = avoids && { topologyKey: avoids.key, labelSelector: { matchLabels: { app: avoids.app } } };
  const even = {
    topologyKey: ZONE,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: { app } },
  };
  return {
    metadata: {
      namespace: NAMESPACE,
      name,
      generation: 1,
      labels: { app },
      annotations: gangSize ? ofGang : {},
    },
    spec: {
      schedulerName: SCHEDULER,
      priority,
      terminationGracePeriodSeconds: 2,
      containers: [container],
      tolerations: tolerates.map((key) => ({ key, operator: 'Exists' })),
      ...(selector && { nodeSelector: selector }),
      ...(apart && {
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
      }),
      ...(spreads && { topologySpreadConstraints: [even] }),
    },
    status: { phase: 'Pending' },
  };
}
