import { lead, type Service } from '@tender/service';
import { runAsLeader } from './run-as-leader.js';

export const namespacesService: Service<Record<string, never>> = {
  name: 'namespaces',
  settings: {},
  run: (context) => lead(context, (leadership) => runAsLeader(context, leadership)),
};
