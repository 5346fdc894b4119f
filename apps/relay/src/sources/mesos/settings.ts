import { PRIVILEGES } from '@tender/contracts';
import {
  duration,
  ISSUER_SETTINGS,
  listOf,
  oneOf,
  text,
  toggle,
  type CommonSettings,
  type SettingsOf,
  type SettingTable,
} from '@tender/service';
import { z } from 'zod';

const MASTER_PORT = 5050;

const master = z
  .string()
  .transform((value) =>
    URL.parse(
      value.includes('://') ? value : `http://${value}${/:\d+$/.test(value) ? '' : `:${MASTER_PORT}`}`,
    ),
  )
  .refine((url) => url?.protocol !== 'zk:', 'cannot be ZooKeeper: list the masters, with commas between them')
  .pipe(
    z.custom<URL>(
      (url) => url instanceof URL && /^https?:$/.test(url.protocol) && !url.username && !url.password,
      'must be like http://HOST:PORT, without credentials',
    ),
  );

/** As Mesos has it: `*`, or parts between slashes that are no path's special names and start with no dash. */
const role = z
  .string()
  .refine(
    (name) => name === '*' || name.split('/').every((part) => /^(?!-|\.\.?$|\*$)[^\s\p{Cc}]+$/u.test(part)),
    'must be names of Mesos roles',
  );

export const MESOS_SETTINGS = {
  mesosMaster: {
    value: 'url',
    description: 'also take offers from Mesos; with several masters, put commas between them',
    schema: listOf(master),
  },
  mesosRoles: {
    value: 'list',
    description: 'the roles to take offers for',
    schema: listOf(role).transform((roles) => [...new Set(roles)]),
    default: '*',
  },
  mesosPrincipal: { value: 'name', description: 'who Tender is to the master', schema: text.optional() },
  mesosSecretFile: {
    value: 'file',
    description: "a file that holds the principal's secret, for Basic authentication",
    schema: text.optional(),
  },
  mesosUser: { value: 'name', description: 'the user that runs executors', schema: text, default: 'root' },
  mesosFailoverTimeout: {
    value: 'time',
    description: 'how long Mesos keeps the tasks running while Tender is away',
    schema: duration('1s', '365d'),
    default: '7d',
  },
  mesosExecutor: {
    value: 'command',
    description: 'the shell command that starts the executor on an agent (default: tender mesos executor)',
    schema: text.optional(),
  },
  mesosExecutorUri: {
    value: 'uri',
    description: 'where agents fetch tender.mjs, which Node then runs, or an archive for --mesos-executor',
    schema: text.optional(),
  },
  mesosAllow: {
    value: 'list',
    description: `what pods may do on agents beyond their containers: ${PRIVILEGES.join(', ')}`,
    schema: listOf(oneOf(PRIVILEGES)),
  },
  mesosAddress: {
    value: 'cidrs',
    description: "publish an agent's own address if it is in these ranges (default: none)",
    schema: listOf(z.union([z.cidrv4(), z.cidrv6()], 'must be like 192.0.2.0/24')),
  },
  mesosSimulate: { description: 'run no containers on agents, and label their Nodes so', schema: toggle },
  mesosOfferHold: {
    value: 'time',
    description: 'how long an unused offer is held',
    schema: duration('1s', '10m'),
    default: '5s',
  },
  mesosSuppressAfter: {
    value: 'time',
    description: 'offers are suppressed once no pod has waited for this long',
    schema: duration('1s', '24h'),
    default: '30s',
  },
  mesosReconcileInterval: {
    value: 'time',
    description: 'how often the master is asked for all its tasks',
    schema: duration('1s', '24h'),
    default: '5m',
  },
  mesosCredentialLifetime: {
    value: 'time',
    description: "how long an executor's NATS credential lasts; it is renewed twelve times as often",
    schema: duration('5s', '30d'),
    default: '6h',
  },
  ...ISSUER_SETTINGS,
} satisfies SettingTable;

export type MesosSettings = CommonSettings & SettingsOf<typeof MESOS_SETTINGS>;
