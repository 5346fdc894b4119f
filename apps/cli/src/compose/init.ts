import { Servers, writeComposeCredentials } from '@tender/sandbox';
import { COMMON_SETTINGS, integer, readSettings, text, type SettingTable } from '@tender/service';
import { z } from 'zod';
import { dataDirOf, recordLocalTender } from '../data-dir.js';
import type { Flags } from '../flags.js';

const urlOf = (scheme: string) => {
  const error = `must be like ${scheme}://HOST:PORT`;
  return z
    .string(error)
    .refine((url) => new RegExp(`^${scheme}://[-.\\w]+:\\d+$`).test(url) && URL.canParse(url), error)
    .transform((url) => new URL(url));
};

export const INIT_SETTINGS = {
  // No default: in the default data folder, these files would misdirect a sandbox's commands.
  dataDir: { value: 'dir', description: 'the volume to fill', schema: z.string('is needed').pipe(text) },
  schedulerName: COMMON_SETTINGS.schedulerName,
  etcd: { value: 'url', description: 'where the API server reaches etcd', schema: urlOf('https') },
  apiServer: { value: 'url', description: 'where the services reach the API server', schema: urlOf('https') },
  nats: { value: 'url', description: 'where they reach NATS', schema: urlOf('tls') },
  publishedPort: {
    value: 'port',
    description: "the API server's port on the user's loopback",
    schema: integer(1, 65535),
    default: '6443',
  },
  jaegerUi: {
    value: 'url',
    description: "Jaeger's page, for the links of `tender why`",
    schema: z.url('must be a URL').optional(),
  },
} satisfies SettingTable;

/** `tender compose init`. It records the services as a local Tender, so `why` and `invite` work in the folder. */
export async function init(flags: Flags): Promise<void> {
  const settings = readSettings(INIT_SETTINGS, flags, process.env);
  const servers = await Servers.open(dataDirOf(settings));
  try {
    recordLocalTender(servers.dataDir, {
      ...(await writeComposeCredentials(servers, settings)),
      schedulerName: settings.schedulerName,
      variables: {},
      ownNats: true,
      jaeger: settings.jaegerUi === undefined ? undefined : { uiUrl: settings.jaegerUi },
    });
  } finally {
    await servers.stop();
  }
  console.log(`The credentials are in ${servers.dataDir}.`);
}
