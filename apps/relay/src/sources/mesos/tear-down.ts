import type { KubeClient } from '@tender/kube';
import { Identity, isRemoved } from './identity.js';
import type { MesosSettings } from './settings.js';

/** Ends the framework and all its tasks. It gives the id that is retired, or nothing if there was none. */
export async function tearDownFramework(
  kube: KubeClient,
  settings: MesosSettings,
  signal: AbortSignal,
): Promise<string | undefined> {
  const identity = new Identity(kube, settings);
  const id = await identity.read(signal);
  if (id === undefined) return undefined;
  // A 202 means received, not done. Only the master's refusal of the id proves that it is retired.
  for (;;) {
    const session = await identity
      .subscribe(id, signal, () => undefined)
      .catch((error: unknown) => {
        if (!isRemoved(error)) throw error;
      });
    if (!session) break;
    await session.call({ type: 'TEARDOWN' }).finally(() => session.close());
  }
  // A running Tender may have stored its new id already.
  if ((await identity.read(signal)) === id) await identity.erase(signal);
  return id;
}
