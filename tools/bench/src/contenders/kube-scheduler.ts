import { kubeSchedulerCommand } from '@tender/sandbox';
import { SCHEDULER_NAME } from '../objects.js';
import type { Contender } from './contender.js';

export const kubeScheduler: Contender = {
  name: 'kube-scheduler',
  writesEvents: true,
  prepare: ({ servers, kubeconfig }) =>
    kubeSchedulerCommand(servers, kubeconfig, { profiles: [{ schedulerName: SCHEDULER_NAME }] }),
};
