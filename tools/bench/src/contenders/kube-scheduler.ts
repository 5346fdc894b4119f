import { kubeSchedulerCommand } from '@tender/sandbox';
import type { Contender } from './contender.js';

export const kubeScheduler: Contender = {
  name: 'kube-scheduler',
  schedulerName: 'default-scheduler',
  writesEvents: true,
  prepare: kubeSchedulerCommand,
};
