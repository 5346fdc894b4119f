import { listAll, type KubeClient } from '@tender/kube';
import type { Endpoints, EndpointSlice, KubeObject } from '@tender/kube-model';

/** Each says who wrote the object, so they differ on purpose. */
const OWN_LABELS = /\/(managed-by|skip-mirror)$/;

type Port = { name?: string; protocol?: string; port?: number; appProtocol?: string };

/**
 * All that the default namespace publishes, as sorted lines that leave out names of slices, UIDs and grouping.
 * With `liveOnly`, slices of Services that are gone are left out, as the garbage collector would remove them.
 */
export async function publishedFacts(
  kube: KubeClient,
  { liveOnly }: { liveOnly: boolean },
): Promise<string[]> {
  const [services, slices, endpoints] = await Promise.all([
    listAll(kube, '/api/v1/namespaces/default/services'),
    listAll<EndpointSlice>(kube, '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices'),
    listAll<Endpoints>(kube, '/api/v1/namespaces/default/endpoints'),
  ]);
  const isLive = ({ metadata }: KubeObject) =>
    services.some((service) => service.metadata.uid === metadata.ownerReferences?.[0]?.uid);
  return [
    ...slices.filter((slice) => !liveOnly || isLive(slice)).flatMap(sliceFacts),
    ...endpoints.flatMap(endpointsFacts),
  ].sort();
}

function sliceFacts({ metadata, addressType, ports, endpoints }: EndpointSlice): string[] {
  const head = `slice ${addressType} ${labelsText(metadata.labels)} [${(ports ?? []).map(portText).sort().join()}]`;
  if (!endpoints?.length) return [`${head} empty`];
  return endpoints.map(({ addresses, conditions, targetRef, nodeName, zone, hostname, hints }) => {
    // The stock controller leaves old hints on an endpoint that is not ready, where nothing reads them.
    const fields = { ...conditions, nodeName, zone, hostname, hints: conditions?.ready ? hints : undefined };
    return `${head} ${targetRef?.name} ${addresses.join()} ${JSON.stringify(fields)}`;
  });
}

function endpointsFacts({ metadata, subsets = [] }: Endpoints): string[] {
  const head = `endpoints ${metadata.name}`;
  const lines = subsets.flatMap((subset) =>
    (['addresses', 'notReadyAddresses'] as const).flatMap((state) =>
      (subset[state] ?? []).flatMap(({ ip, targetRef, nodeName, hostname }) =>
        (subset.ports?.map(portText) ?? ['portless']).map(
          (port) =>
            `${head} ${state} ${targetRef?.name} ${ip} ${port} ${JSON.stringify({ nodeName, hostname })}`,
        ),
      ),
    ),
  );
  return [`${head} ${labelsText(metadata.labels)}`, ...lines];
}

const portText = ({ name, protocol, port, appProtocol = '' }: Port) =>
  `${name}:${port}/${protocol}/${appProtocol}`;

function labelsText(labels: Record<string, string> = {}): string {
  return Object.entries(labels)
    .filter(([key]) => !OWN_LABELS.test(key))
    .map(([key, value]) => `${key}=${value}`)
    .sort()
    .join();
}
