import { lead, withEvents, type Service } from '@tender/service';
import { runAsLeader } from './run-as-leader.js';
import { SETTINGS } from './settings.js';
import { checkMesosSettings } from './sources/mesos/index.js';

export { checkMesosSettings, tearDownFramework } from './sources/mesos/index.js';

export const relayService: Service<typeof SETTINGS> = {
  name: 'relay',
  settings: SETTINGS,
  async run(context) {
    checkMesosSettings(context.settings);
    await withEvents(context, (events) =>
      lead(context, (leadership) => runAsLeader(context, leadership, events)),
    );
  },
};
