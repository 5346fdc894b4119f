import { issuerOf } from './credential-calls.js';
import { credentialsOf } from './identity.js';
import type { MesosSettings } from './settings.js';

export { openMesos } from './serve.js';
export { tearDownFramework } from './tear-down.js';

/** Throws a UsageError if the files that the settings name cannot be used. A NATS of Tender's own makes its issuer when it starts. */
export function checkMesosSettings(settings: MesosSettings, { ownNats = false } = {}): void {
  if (settings.mesosMaster.length === 0) return;
  credentialsOf(settings);
  if (!ownNats || settings.natsIssuerFile) issuerOf(settings);
}
