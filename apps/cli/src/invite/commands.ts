import { HostName, MAX_NAMESPACES_A_HOST } from '@tender/contracts';
import { checkNatsRuns, inviteHost, revokeHost, type InvitedHost } from '@tender/sandbox';
import {
  COMMON_SETTINGS,
  dnsName,
  duration,
  readSettings,
  UsageError,
  type SettingTable,
} from '@tender/service';
import type { Command } from 'commander';
import { z } from 'zod';
import { clientFor } from '../connect.js';
import { dataDirOf, findLocalTender } from '../data-dir.js';
import { addFlags, type Flags } from '../flags.js';

const MAX_ADDRESS_RANGES = 64;

const listOf = (item: z.ZodType<string, string>, max: number) =>
  z
    .string()
    .transform((list) => [...new Set(list.split(','))])
    .pipe(z.array(item).max(max, `must have at most ${max} entries`))
    .optional();

const REVOKE_SETTINGS = { dataDir: COMMON_SETTINGS.dataDir } satisfies SettingTable;

const INVITE_SETTINGS = {
  ...REVOKE_SETTINGS,
  expires: {
    value: 'time',
    description: 'how long the invitation is good for',
    schema: duration('1s', '3650d'),
    default: '30d',
  },
  namespace: {
    value: 'names',
    description: 'only pods of these namespaces go there; repeat it or use commas (default: all)',
    schema: listOf(dnsName({ dots: false, max: 63 }), MAX_NAMESPACES_A_HOST),
  },
  address: {
    value: 'cidrs',
    description: "believe the host's own address only within these ranges; repeat it or use commas",
    schema: listOf(z.union([z.cidrv4(), z.cidrv6()], 'must be like 192.0.2.0/24'), MAX_ADDRESS_RANGES),
  },
} satisfies SettingTable;

export function addInvitationCommands(program: Command): void {
  const command = addFlags(program.command('invite'), INVITE_SETTINGS)
    .description('print an invitation, with which one host can lend itself as the Node <name>')
    .argument('<name>')
    .action((node: string, flags: Flags) => invite(node, flags));
  for (const option of command.options.filter((option) => ['namespace', 'address'].includes(option.name())))
    option.argParser((value, earlier?: string) => (earlier === undefined ? value : `${earlier},${value}`));

  addFlags(program.command('revoke'), REVOKE_SETTINGS)
    .description("end a host's invitation, and cut the host off")
    .argument('<name>')
    .action((node: string, flags: Flags) => revoke(node, flags));
}

async function invite(node: string, flags: Flags): Promise<void> {
  const settings = readSettings(INVITE_SETTINGS, flags, process.env);
  const invitation = await inviteHost({
    ...(await hostOf(node, dataDirOf(settings))),
    expiresInMs: settings.expires,
    namespaces: settings.namespace,
    addresses: settings.address,
  });
  console.log(JSON.stringify(invitation, undefined, 2));
}

async function revoke(node: string, flags: Flags): Promise<void> {
  const dataDir = dataDirOf(readSettings(REVOKE_SETTINGS, flags, process.env));
  if (!(await revokeHost(await hostOf(node, dataDir)))) throw new Error(`${node} has no invitation`);
  console.log(`The invitation of ${node} is revoked.`);
}

async function hostOf(node: string, dataDir: string): Promise<InvitedHost> {
  if (!HostName.safeParse(node).success) {
    throw new UsageError(
      "a host's name must be at most 63 lower-case letters, digits, dots and dashes, " +
        'with a letter or digit at each end and beside each dot',
    );
  }
  const local = findLocalTender(dataDir);
  if (!local) throw new Error(`\`tender up\` has not run in ${dataDir}. Start it, or name its --data-dir.`);
  if (!local.ownNats) {
    throw new Error(
      `the Tender in ${dataDir} uses the NATS at ${local.nats.url}, whose users it cannot manage. ` +
        'Invitations need a `tender up` without --nats-url.',
    );
  }
  await checkNatsRuns(dataDir);
  const { leaseNamespace } = readSettings(
    { leaseNamespace: COMMON_SETTINGS.leaseNamespace },
    {},
    local.variables,
  );
  return {
    dataDir,
    kube: clientFor(local.kubeconfig),
    schedulerName: local.schedulerName,
    leaseNamespace,
    node,
  };
}
