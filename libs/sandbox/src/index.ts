export {
  startControlPlane,
  WITHOUT_REPLACED_CONTROLLERS,
  type ControlPlane,
  type ControlPlaneOptions,
} from './launch/control-plane.js';
export { lastingCertificates } from './launch/certificates.js';
export { createNatsAuthority, signNatsCertificate } from './launch/nats-certificate.js';
export {
  accountJwt,
  accountsConfig,
  createKeys,
  createUserSeed,
  credsText,
  NatsKeys,
  NatsUser,
  signUserKey,
} from './launch/nats-keys.js';
export { startJaeger, type Jaeger } from './launch/jaeger.js';
export * from './launch/invitation-records.js';
export { announceAccount, checkNatsRuns, readKeysFile } from './launch/nats-access.js';
export { NATS_MEMBERS, startNatsCluster } from './launch/nats-cluster.js';
export { isLoopback, isWildcard, parseEndpoint } from './launch/nats-endpoints.js';
export { HostSigner, makeHostKey, provesHostKey } from './launch/nats-host-keys.js';
export { inviteHost, revokeHost, type InvitedHost } from './launch/nats-invitations.js';
export { admitHost, natsIssuerFile, readIssuer, type NatsIssuer } from './launch/nats-issuer.js';
export { KEPT_AFTER_EXPIRY_S } from './launch/nats-users.js';
export { natsCredsFile, startNats, type Nats, type NatsOptions } from './launch/nats.js';
export { kubeSchedulerCommand } from './launch/kube-scheduler.js';
export { probeNats } from './launch/probe.js';
export { cacheFolder } from './programs/cache.js';
export { CATALOG, SANDBOX_PROGRAMS, type ProgramName } from './programs/catalog.js';
export {
  findPrograms,
  locateProgram,
  wayToFetch,
  type FindOptions,
  type Progress,
} from './programs/find-programs.js';
export { MissingProgramsError } from './programs/missing-programs-error.js';
export { refuseNewerFormat } from './servers/data-format.js';
export { FolderInUseError, lockFolder, lockHolder } from './servers/folder-lock.js';
export { isFree as isPortFree } from './servers/ports.js';
export { runningServers } from './servers/process-records.js';
export { Servers, type ServerSpec, type ServersOptions } from './servers/servers.js';
export { SIMULATED_LABEL, SIMULATED_NODES } from './simulation/nodes.js';
export { simulateNodes, type SimulationOptions } from './simulation/simulate-nodes.js';
export { executablesNamed } from './programs/search-path.js';
export { readJsonFile, writeJsonFile, writePrivateFile } from './servers/private-files.js';
export { endGroup, identify, isRunning } from './servers/process-identity.js';
export { KeyPairText, makeCertificate } from './x509.js';
export { waitUntil } from './wait-until.js';
export { writeComposeCredentials } from './launch/compose-credentials.js';
