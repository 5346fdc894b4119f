import { duration, type SettingTable } from '@tender/service';
import { z } from 'zod';

export const BODY_SETTINGS = {
  podApiServer: {
    value: 'url',
    description:
      "the API server's address for pods on lent hosts; with it, they get the default API token too",
    schema: z
      .string()
      .refine((value) => {
        const url = URL.parse(value);
        return url?.protocol === 'https:' && url.href === `${url.origin}/`;
      }, 'must be like https://HOST:PORT, without a path or credentials')
      .optional(),
  },
  podRefreshInterval: {
    value: 'time',
    description: 'how often the ConfigMaps and Secrets of pods on lent hosts are read again',
    schema: duration('100ms', '1h'),
    default: '1m',
  },
} satisfies SettingTable;
