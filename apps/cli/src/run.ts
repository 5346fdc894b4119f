import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import {
  createLogger,
  hostServices,
  readSettings,
  readTraceConfig,
  shutdownSignal,
  UsageError,
} from '@tender/service';
import { clientFor, namedBus } from './connect.js';
import { dataDirOf, findLocalTender } from './data-dir.js';
import type { Flags } from './flags.js';
import { ALL_SERVICES, SERVICE_SETTINGS, withOwnIssuer } from './services.js';

/** `tender run SERVICE`: one service, on the named bus or beside a local `tender up`. */
export async function run(name: string, flags: Flags): Promise<void> {
  const given = readSettings(SERVICE_SETTINGS, flags, process.env);
  const local = given.natsUrl ? undefined : findLocalTender(dataDirOf(given));
  const settings = readSettings(SERVICE_SETTINGS, flags, { ...local?.variables, ...process.env });
  const nats = namedBus(settings) ?? local?.nats;
  const kubeconfig = settings.kubeconfig ?? local?.kubeconfig;
  if (!nats || !kubeconfig)
    throw new UsageError('tender run needs --kubeconfig and --nats-url, or the --data-dir of a `tender up`');
  const log = createLogger(settings.logLevel);
  await hostServices({
    services: ALL_SERVICES.filter((service) => service.name === name),
    settings: local?.ownNats ? withOwnIssuer(settings) : settings,
    identity: `${hostname()}_${randomUUID()}/${process.pid}`,
    kube: clientFor(kubeconfig),
    nats,
    traces: readTraceConfig(process.env, local?.jaeger?.zipkinUrl),
    log,
    signal: shutdownSignal(log),
    onReady: () => console.log(`${name} is ready`),
  });
}
