import type { Rule } from '../rule.js';
import { cordon } from './cordon.js';
import { hostPorts } from './host-ports.js';
import { nodeAffinity } from './node-affinity.js';
import { pool } from './pool.js';
import { resources } from './resources.js';
import { taints } from './taints.js';
import { unsupported } from './unsupported.js';

/** In kube-scheduler's order, because a node's first refusal is the one that is reported. */
export const RULES: readonly Rule[] = [unsupported, pool, cordon, taints, nodeAffinity, hostPorts, resources];
