import { lead, type Service } from '@tender/service';
import { runAsLeader } from './run-as-leader.js';
import { SETTINGS } from './settings.js';

export const offersService: Service<typeof SETTINGS> = {
  name: 'offers',
  settings: SETTINGS,
  run: (context) => lead(context, (leadership) => runAsLeader(context, leadership)),
};
