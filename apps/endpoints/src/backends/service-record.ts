import { LabelValue, NAMES, QualifiedName } from '@tender/contracts';
import {
  parseSelector,
  selectorOfLabels,
  type Labels,
  type Selector,
  type Service,
} from '@tender/kube-model';

const MAX_SELECTOR_LENGTH = 4096;

export interface ServicePort {
  readonly name: string;
  readonly protocol: string;
  readonly appProtocol: string | undefined;
  readonly target: string | number;
}

/** A warning event about a Service. */
export interface ServiceWarning {
  readonly reason: string;
  readonly note: string;
}

export interface ServiceRecord {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  /** Why Tender writes its endpoints. While the annotation is `malformed`, existing objects are left unchanged. */
  readonly servedBy: 'annotation' | 'selector' | 'malformed' | undefined;
  /** Tender writes its load balancer status. */
  readonly publishesHostIngress: boolean;
  /** Set only if Tender needs the Service's pods. */
  readonly selector: Selector | undefined;
  readonly ports: readonly ServicePort[];
  readonly families: readonly string[];
  readonly headless: boolean;
  readonly publishesNotReady: boolean;
  readonly trafficDistribution: string | undefined;
  readonly deleting: boolean;
  readonly warnings: readonly ServiceWarning[];
}

export const keyOf = ({ namespace, name }: { namespace?: string; name: string }) => `${namespace}/${name}`;

export const isServed = ({ servedBy }: ServiceRecord) => servedBy === 'annotation' || servedBy === 'selector';

export function readService(service: Service, replacesStock: boolean): ServiceRecord {
  const { uid, namespace = '', name, labels = {}, annotations = {}, deletionTimestamp } = service.metadata;
  const { spec = {} } = service;
  const { servedBy, selector, warnings } = selectionOf(service, replacesStock);
  const publishesHostIngress = spec.loadBalancerClass === NAMES.hostsLoadBalancerClass;
  const topologyMode =
    annotations['service.kubernetes.io/topology-aware-hints'] ??
    annotations['service.kubernetes.io/topology-mode'];
  const autoHints = topologyMode === 'Auto' || topologyMode === 'auto';
  if (servedBy && autoHints) {
    warnings.push({
      reason: 'TopologyAwareHintsDisabled',
      note: 'Tender writes no hints for the topology mode Auto. Use spec.trafficDistribution instead.',
    });
  }
  return {
    uid,
    namespace,
    name,
    labels,
    servedBy,
    publishesHostIngress,
    selector: servedBy || publishesHostIngress ? selector : undefined,
    ports: (spec.ports ?? []).map(({ name = '', protocol = 'TCP', appProtocol, targetPort, port }) => ({
      name,
      protocol,
      appProtocol,
      target: targetPort ?? port,
    })),
    families: spec.ipFamilies ?? [],
    headless: spec.clusterIP === 'None',
    publishesNotReady: spec.publishNotReadyAddresses ?? false,
    trafficDistribution: autoHints ? undefined : spec.trafficDistribution,
    deleting: deletionTimestamp !== undefined,
    warnings,
  };
}

function selectionOf(
  { metadata, spec }: Service,
  replacesStock: boolean,
): { servedBy?: ServiceRecord['servedBy']; selector?: Selector; warnings: ServiceWarning[] } {
  const text = metadata.annotations?.[NAMES.selectorAnnotation];
  const ignored = (because: string) =>
    text === undefined
      ? []
      : [{ reason: 'SelectorIgnored', note: `${NAMES.selectorAnnotation} is ignored: ${because}.` }];
  if (spec?.type === 'ExternalName') return { warnings: ignored('the Service is an ExternalName') };
  const selector = selectorOfLabels(spec?.selector);
  if (selector.length > 0) {
    const servedBy = replacesStock ? 'selector' : undefined;
    return { servedBy, selector, warnings: ignored('the Service has a spec.selector') };
  }
  if (text === undefined) return { warnings: [] };
  try {
    return { servedBy: 'annotation', selector: readSelector(text), warnings: [] };
  } catch (error) {
    const note = `${NAMES.selectorAnnotation} is malformed: ${(error as Error).message}.`;
    return { servedBy: 'malformed', warnings: [{ reason: 'InvalidSelector', note }] };
  }
}

function readSelector(text: string): Selector {
  if (text.length > MAX_SELECTOR_LENGTH) throw new Error(`it is over ${MAX_SELECTOR_LENGTH} characters`);
  const selector = parseSelector(text);
  if (selector.length === 0) throw new Error('it is empty');
  for (const { key, operator, values = [] } of selector) {
    if (!QualifiedName.safeParse(key).success) throw new Error(`"${key}" is not a label key`);
    for (const value of values) {
      if (!LabelValue.safeParse(value).success) throw new Error(`"${value}" is not a label value`);
      if ((operator === 'Gt' || operator === 'Lt') && !/^\d+$/.test(value))
        throw new Error(`"${value}" is not a whole number`);
    }
  }
  return selector;
}
