import { ceiling } from './ceiling.js';
import type { Contender } from './contender.js';
import { kubeScheduler } from './kube-scheduler.js';
import { tender } from './tender.js';

export const CONTENDERS: readonly Contender[] = [tender, kubeScheduler, ceiling];
