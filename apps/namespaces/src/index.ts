import { leadOncePermitted, type Service } from '@tender/service';
import { serveTerm } from './serve-term.js';

export const namespacesService: Service<Record<string, never>> = {
  name: 'namespaces',
  settings: {},
  run: (context) => leadOncePermitted(context, ['/api/v1/namespaces'], (term) => serveTerm(context, term)),
};
