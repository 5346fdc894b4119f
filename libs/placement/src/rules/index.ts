import type { Rule } from '../rule.js';
import { attachLimits } from './attach-limits.js';
import { cordon } from './cordon.js';
import { diskConflict } from './disk-conflict.js';
import { hostPorts } from './host-ports.js';
import { lentHost } from './lent-host.js';
import { lentPortRange } from './lent-port-range.js';
import { loanTime } from './loan-time.js';
import { netRoom } from './net-room.js';
import { nodeAffinity } from './node-affinity.js';
import { podAffinity } from './pod-affinity.js';
import { existingAntiAffinity, podAntiAffinity } from './pod-anti-affinity.js';
import { pool } from './pool.js';
import { readWriteOncePod } from './read-write-once-pod.js';
import { resourceClaims } from './resource-claims.js';
import { resources } from './resources.js';
import { taints } from './taints.js';
import { topologySpread } from './topology-spread.js';
import { volumeAffinity } from './volume-affinity.js';
import { volumeBinding } from './volume-binding.js';
import { volumeClaims } from './volume-claims.js';
import { volumeZone } from './volume-zone.js';

/** In kube-scheduler's order, because a node's first refusal is the one that is reported. */
export const RULES: readonly Rule[] = [
  resourceClaims,
  volumeClaims,
  pool,
  cordon,
  taints,
  nodeAffinity,
  lentHost,
  loanTime,
  netRoom,
  lentPortRange,
  hostPorts,
  resources,
  diskConflict,
  readWriteOncePod,
  attachLimits,
  volumeAffinity,
  volumeBinding,
  volumeZone,
  topologySpread,
  podAffinity,
  podAntiAffinity,
  existingAntiAffinity,
];
