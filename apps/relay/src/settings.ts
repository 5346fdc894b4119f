import { duration, text, type ServiceContext, type SettingsOf, type SettingTable } from '@tender/service';
import { BODY_SETTINGS } from './bodies/index.js';
import { LOG_SETTINGS } from './logs/index.js';
import { MESOS_SETTINGS } from './sources/mesos/settings.js';

export const SETTINGS = {
  hostTimeout: {
    value: 'time',
    description:
      'how long a lent host may be silent before its pods are marked Failed, except those that must not run twice',
    schema: duration('5s', '24h'),
    default: '2m',
  },
  providerId: {
    value: 'template',
    description: "the providerID of a lent host's Node; {node} stands for its name",
    schema: text,
    default: 'tender://{node}',
  },
  ...BODY_SETTINGS,
  ...LOG_SETTINGS,
  ...MESOS_SETTINGS,
} satisfies SettingTable;

export type RelayContext = ServiceContext<SettingsOf<typeof SETTINGS>>;
