import { binderService } from '@tender/binder';
import { consoleService } from '@tender/console';
import { endpointsService } from '@tender/endpoints';
import { gatewayService } from '@tender/gateway';
import { namespacesService } from '@tender/namespaces';
import { offersService } from '@tender/offers';
import { queueService } from '@tender/queue';
import { relayService } from '@tender/relay';
import { natsIssuerFile } from '@tender/sandbox';
import {
  COMMON_SETTINGS,
  readSettings,
  variableOf,
  type BusService,
  type Service,
  type SettingsOf,
} from '@tender/service';
import { dataDirOf } from './data-dir.js';
import type { Flags } from './flags.js';

/** In the order of stopping: the binder outlives the ledger, so that the last claims are bound. */
export const SERVICES: readonly Service[] = [
  queueService,
  offersService,
  binderService,
  relayService,
  endpointsService,
  namespacesService,
];

/** What `tender run` can run. Only a deployed Tender needs the gateway. */
export const ALL_SERVICES: readonly (Service | BusService)[] = [...SERVICES, consoleService, gatewayService];

/** Every service takes every flag, so that one set of flags or variables can serve them all. */
export const SERVICE_SETTINGS = {
  ...COMMON_SETTINGS,
  ...offersService.settings,
  ...binderService.settings,
  ...relayService.settings,
  ...endpointsService.settings,
  ...namespacesService.settings,
  ...consoleService.settings,
  ...gatewayService.settings,
};

export type ServiceSettings = SettingsOf<typeof SERVICE_SETTINGS>;

/** The settings as if these flags had been given too. */
export function withFlags(settings: ServiceSettings, flags: Flags): ServiceSettings {
  const named = Object.entries(SERVICE_SETTINGS).filter(([key]) => key in flags);
  return { ...settings, ...readSettings(Object.fromEntries(named), flags, {}) };
}

/** For services on the NATS that `tender up` starts in their data folder. */
export function withOwnIssuer(settings: ServiceSettings): ServiceSettings {
  return { ...settings, natsIssuerFile: settings.natsIssuerFile ?? natsIssuerFile(dataDirOf(settings)) };
}

/** Has the console link to the sandbox's Jaeger, unless it is told of another place. */
export function withLocalTraces(settings: ServiceSettings, jaeger?: { uiUrl: string }): ServiceSettings {
  const inSandbox = jaeger && `${jaeger.uiUrl}/trace/{traceId}`;
  return { ...settings, consoleTraceUrl: settings.consoleTraceUrl ?? inSandbox };
}

const PER_PROCESS = [
  'dataDir',
  'kubeconfig',
  'natsUrl',
  'natsTokenFile',
  'natsCredsFile',
  'natsCaFile',
  'logsAddress',
  'logsAdvertise',
  'logsPort',
  'logsTlsCert',
  'logsTlsKey',
  'httpAddress',
  'httpPort',
  'consoleAddress',
  'consolePort',
  'consoleTokenFile',
  'logLevel',
];

/** The given settings that a standby must share with its leader, or a failover would change the rules. */
export function sharedVariables(flags: Flags): Record<string, string> {
  const given = Object.keys(SERVICE_SETTINGS)
    .filter((key) => !PER_PROCESS.includes(key))
    .map((key) => [variableOf(key), flags[key]?.toString() ?? process.env[variableOf(key)]] as const);
  return Object.fromEntries(given.filter((entry): entry is [string, string] => entry[1] !== undefined));
}
