import { loadKubeconfig } from '@tender/kube';
import { readSettings } from '@tender/service';
import { namedBus } from '../connect.js';
import { dataDirOf, findLocalTender } from '../data-dir.js';
import type { Flags } from '../flags.js';
import { INSPECT_SETTINGS, type InspectSettings } from './settings.js';
import { TenderClient } from './tender-client.js';

/** One command's connection to Tender, and what the user asked of it. */
export interface Inquiry {
  readonly client: TenderClient;
  /** Missing means all. */
  readonly namespace: string | undefined;
  readonly selector: string | undefined;
  readonly output: InspectSettings['output'];
  readonly jaegerUrl: string | undefined;
}

/** Finds Tender on the named bus or through the data folder, as `tender run` does. */
export async function inquire(flags: Flags, work: (inquiry: Inquiry) => Promise<void>): Promise<void> {
  const given = readSettings(INSPECT_SETTINGS, flags, process.env);
  const dataDir = dataDirOf(given);
  const local = given.natsUrl ? undefined : findLocalTender(dataDir);
  const inherited = { TENDER_SCHEDULER_NAME: local?.schedulerName };
  const settings = readSettings(INSPECT_SETTINGS, flags, { ...inherited, ...process.env });
  const address = namedBus(settings) ?? local?.nats;
  if (!address)
    throw new Error(
      `Tender is not running in ${dataDir}. Start \`tender up\`, or give --data-dir or --nats-url`,
    );
  const client = await TenderClient.connect(address, settings.schedulerName);
  try {
    const { selector, output, allNamespaces, kubeconfig = local?.kubeconfig } = settings;
    const namespace = allNamespaces ? undefined : (settings.namespace ?? defaultNamespace(kubeconfig));
    await work({ client, namespace, selector, output, jaegerUrl: local?.jaeger?.uiUrl });
  } finally {
    await client.close();
  }
}

function defaultNamespace(kubeconfig: string | undefined): string {
  const config = kubeconfig === undefined ? undefined : loadKubeconfig(kubeconfig);
  return config?.getContextObject(config.getCurrentContext())?.namespace || 'default';
}
