import { NAMES } from '@tender/contracts';
import { OWN_SLICES_SELECTOR } from '@tender/endpoints';
import { messageOf, type KubeClient } from '@tender/kube';
import { NameGuard, type CommonSettings, type Logger } from '@tender/service';

const WITHIN_MS = 3000;

/** So that a trial does not stand in the way of a deployment. A Tender with Nodes or slices keeps its names, since those need it. */
export async function releaseNames(kube: KubeClient, self: CommonSettings, log: Logger): Promise<void> {
  const signal = AbortSignal.timeout(WITHIN_MS);
  const hasAny = async (collection: string, labelSelector: string) => {
    const query = { labelSelector, limit: 1 };
    return (await kube.get<{ items: unknown[] }>(collection, { query, signal })).items.length > 0;
  };
  try {
    const own = `${NAMES.schedulerLabel}=${self.schedulerName}`;
    if (await hasAny('/api/v1/nodes', `${own},${NAMES.endedLabel}`))
      log.info(`leaves the Nodes of ended loans: kubectl delete nodes -l ${own},${NAMES.endedLabel}`);
    const ownsAny =
      (await hasAny('/api/v1/nodes', `${own},!${NAMES.endedLabel}`)) ||
      (await hasAny('/apis/discovery.k8s.io/v1/endpointslices', OWN_SLICES_SELECTOR));
    if (ownsAny) log.info('keeps its scheduler names, because it has virtual Nodes or EndpointSlices');
    else await new NameGuard({ kube, self, registers: true, log, signal }).release();
  } catch (error) {
    log.info(`keeps its scheduler names: ${messageOf(error)}`);
  } finally {
    await kube.close();
  }
}
