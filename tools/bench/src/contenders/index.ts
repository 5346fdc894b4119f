import type { Workload } from '../workloads.js';
import { ceiling } from './ceiling.js';
import type { Contender } from './contender.js';
import { kubeScheduler } from './kube-scheduler.js';
import { separateTender } from './separate-tender.js';
import { tender } from './tender.js';

export const contendersFor = ({ contenders, separateProcesses }: Workload): Contender[] =>
  [separateProcesses ? separateTender : tender, kubeScheduler, ceiling].filter(({ name }) =>
    contenders.includes(name),
  );
