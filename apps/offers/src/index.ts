import { lead, type Service } from '@tender/service';
import { serveTerm } from './serve-term.js';
import { SETTINGS } from './settings.js';

export const offersService: Service<typeof SETTINGS> = {
  name: 'offers',
  settings: SETTINGS,
  run: (context) => lead(context, (term) => serveTerm(context, term)),
};
