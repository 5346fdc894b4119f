import { lead, type Service } from '@tender/service';
import { serveTerm } from './serve-term.js';

export const namespacesService: Service<Record<string, never>> = {
  name: 'namespaces',
  settings: {},
  run: (context) => lead(context, (term) => serveTerm(context, term)),
};
