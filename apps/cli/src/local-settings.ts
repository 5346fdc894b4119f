import { readSettings } from '@tender/service';
import { dataDirOf, findLocalTender, type LocalTender } from './data-dir.js';
import type { Flags } from './flags.js';
import { SERVICE_SETTINGS, type ServiceSettings } from './services.js';

/** The user's settings over those of the Tender in the data folder, unless that one setting names another. */
export function readOverLocalTender(
  flags: Flags,
  { unless }: { unless: 'natsUrl' | 'kubeconfig' },
): { settings: ServiceSettings; local?: LocalTender } {
  const given = readSettings(SERVICE_SETTINGS, flags, process.env);
  const local = given[unless] ? undefined : findLocalTender(dataDirOf(given));
  if (!local) return { settings: given };
  const settings = readSettings(SERVICE_SETTINGS, flags, { ...local.variables, ...process.env });
  return { settings: { ...settings, kubeconfig: settings.kubeconfig ?? local.kubeconfig }, local };
}
