import { leadOncePermitted, type Service } from '@tender/service';
import { runAsLeader } from './run-as-leader.js';

export const namespacesService: Service<Record<string, never>> = {
  name: 'namespaces',
  settings: {},
  run: (context) =>
    leadOncePermitted(context, ['/api/v1/namespaces'], (leadership) => runAsLeader(context, leadership)),
};
