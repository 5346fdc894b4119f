import { OBJECT_META, type Schema } from '@tender/kube';

const CONDITION: Schema = {
  1: ['type', 'string'],
  2: ['status', 'string'],
  4: ['lastTransitionTime', 'time'],
  5: ['reason', 'string'],
  6: ['message', 'string'],
};

/** All that this service reads of a pod. Its watch gives no other field. */
export const POD_FIELDS: Schema = {
  1: ['metadata', OBJECT_META],
  2: [
    'spec',
    {
      10: ['nodeName', 'string'],
      19: ['schedulerName', 'string'],
      25: ['priority', 'int'],
      38: ['schedulingGates', [{ 1: ['name', 'string'] }]],
    },
  ],
  3: [
    'status',
    { 1: ['phase', 'string'], 2: ['conditions', [CONDITION]], 11: ['nominatedNodeName', 'string'] },
  ],
};
