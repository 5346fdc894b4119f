// The names that the manifests in k8s/ use.

export const NAMESPACE = 'tender-system';
export const SCHEDULER_NAME = 'tender';

export const DEPLOYED_SERVICES = [
  'queue',
  'offers',
  'binder',
  'relay',
  'endpoints',
  'namespaces',
  'gateway',
  'console',
] as const;
export type DeployedService = (typeof DEPLOYED_SERVICES)[number];

/** The DNS names by which the services reach NATS, and its servers reach each other. */
export const NATS_HOSTS = [
  `tender-nats.${NAMESPACE}.svc`,
  ...[0, 1, 2].map((index) => `tender-nats-${index}.tender-nats-peers.${NAMESPACE}.svc`),
];

export const NATS_PORT = 4222;
