import {
  duration,
  ISSUER_SETTINGS,
  text,
  type ServiceContext,
  type SettingsOf,
  type SettingTable,
} from '@tender/service';

export const GATEWAY_SETTINGS = {
  gatewayRequestAge: {
    value: 'time',
    description: 'the age at which the gateway removes a request that its caller has left behind',
    schema: duration('1s', '1h'),
    default: '2m',
  },
  natsKeysFile: {
    value: 'file',
    description: "NATS's signing keys; with them and --nats-issuer-file, the gateway invites hosts",
    schema: text.optional(),
  },
  ...ISSUER_SETTINGS,
} satisfies SettingTable;

export type GatewayContext = ServiceContext<SettingsOf<typeof GATEWAY_SETTINGS>>;
