import { integer, text, type SettingsOf, type SettingTable } from '@tender/service';
import { z } from 'zod';

const ip = z.union([z.ipv4(), z.ipv6()], 'must be an IP address');

export const LOG_SETTINGS = {
  logsAddress: {
    value: 'ip',
    description: 'where the logs of pods on lent hosts are served',
    schema: ip,
    default: '127.0.0.1',
  },
  logsAdvertise: {
    value: 'ip',
    description: 'the address at which the API server reaches them (default: --logs-address)',
    schema: ip.optional(),
  },
  logsPort: {
    value: 'port',
    description: 'their port; 0 is any free one',
    schema: integer(0, 65535),
    default: '0',
  },
  logsTlsCert: {
    value: 'file',
    description: 'the certificate to serve them with (default: a generated one)',
    schema: text.optional(),
  },
  logsTlsKey: { value: 'file', description: 'its private key', schema: text.optional() },
  logsClientCa: {
    value: 'file',
    description: "the authority of callers' certificates (default: the cluster's client CA)",
    schema: text.optional(),
  },
} satisfies SettingTable;

export type LogSettings = SettingsOf<typeof LOG_SETTINGS>;
