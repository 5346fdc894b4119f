import { readFileSync } from 'node:fs';
import type { BusAddress } from '@tender/bus';
import { KubeClient, loadKubeconfig, messageOf } from '@tender/kube';
import { UsageError, type CommonSettings } from '@tender/service';

export function clientFor(kubeconfig: string): KubeClient {
  try {
    return new KubeClient(loadKubeconfig(kubeconfig));
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** The bus that the flags name, if they name one. */
export function namedBus({
  natsUrl,
  natsTokenFile,
}: Pick<CommonSettings, 'natsUrl' | 'natsTokenFile'>): BusAddress | undefined {
  if (!natsUrl) {
    if (natsTokenFile) throw new UsageError('--nats-token-file needs --nats-url');
    return undefined;
  }
  try {
    return { url: natsUrl, token: natsTokenFile && readFileSync(natsTokenFile, 'utf8').trim() };
  } catch (error) {
    throw new UsageError(`cannot read --nats-token-file: ${messageOf(error)}`);
  }
}
