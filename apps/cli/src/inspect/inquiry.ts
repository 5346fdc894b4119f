import { loadKubeconfig } from '@tender/kube';
import { readSettings } from '@tender/service';
import { chooseTender, DEPLOYED_HINT, type ChosenTender } from '../choose-tender.js';
import { namedBus } from '../connect.js';
import type { Flags } from '../flags.js';
import { GatewayClient } from '../gateway-client.js';
import { BusLine } from './bus-line.js';
import { gatewayLine } from './gateway-line.js';
import { INSPECT_SETTINGS, type InspectSettings } from './settings.js';
import { TenderClient, type Line } from './tender-client.js';

/** One command's connection to Tender, and what the user asked of it. */
export interface Inquiry {
  readonly client: TenderClient;
  /** Missing means all, or that the kind has none. */
  readonly namespace: string | undefined;
  readonly selector: string | undefined;
  readonly output: InspectSettings['output'];
  readonly jaegerUrl: string | undefined;
}

/** Finds Tender, for questions about objects of this kind. */
export async function inquire(
  flags: Flags,
  { namespaced }: { namespaced: boolean },
  work: (inquiry: Inquiry) => Promise<void>,
): Promise<void> {
  const settings = readSettings(INSPECT_SETTINGS, flags, process.env);
  const { selector, output, allNamespaces } = settings;
  const tender = await chooseTender(settings, process.env, namedBus(settings));
  const namespace =
    namespaced && !allNamespaces ? (settings.namespace ?? defaultNamespace(tender)) : undefined;
  const jaegerUrl = tender.kind === 'local' ? tender.local.jaeger?.uiUrl : undefined;
  const line = await lineTo(tender, namespace);
  try {
    await work({ client: new TenderClient(line), namespace, selector, output, jaegerUrl });
  } finally {
    await line.close();
  }
}

async function lineTo(tender: ChosenTender, namespace: string | undefined): Promise<Line> {
  switch (tender.kind) {
    case 'bus':
      return BusLine.connect(tender.address, tender.schedulerName);
    case 'local':
      return BusLine.connect(tender.local.nats, tender.schedulerName);
    case 'deployed':
      return gatewayLine(new GatewayClient(tender.config, tender.schedulerName), namespace);
    case 'none': {
      const remedy = 'Start `tender up`, or give --data-dir or --nats-url.';
      throw new Error(`Tender is not running in ${tender.dataDir}. ${remedy} ${DEPLOYED_HINT}`);
    }
  }
}

function defaultNamespace(tender: ChosenTender): string {
  const config =
    tender.config ?? (tender.kind === 'local' ? loadKubeconfig(tender.local.kubeconfig) : undefined);
  return config?.getContextObject(config.getCurrentContext())?.namespace || 'default';
}
