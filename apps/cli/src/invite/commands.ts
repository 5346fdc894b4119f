import { HostName, MAX_NAMESPACES_A_HOST } from '@tender/contracts';
import {
  dnsName,
  duration,
  readSettings,
  UsageError,
  type SettingsOf,
  type SettingTable,
} from '@tender/service';
import type { Command } from 'commander';
import { z } from 'zod';
import { CHOICE_SETTINGS, chooseTender } from '../client/choose-tender.js';
import { addFlags, type Flags } from '../flags.js';
import { inviterOf, type Inviter } from './inviter.js';

const MAX_ADDRESS_RANGES = 64;

const listOf = (item: z.ZodType<string, string>, max: number) =>
  z
    .string()
    .transform((list) => [...new Set(list.split(','))])
    .pipe(z.array(item).max(max, `must have at most ${max} entries`))
    .optional();

const INVITE_SETTINGS = {
  ...CHOICE_SETTINGS,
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

  addFlags(program.command('revoke'), CHOICE_SETTINGS)
    .description("end a host's invitation, and cut the host off")
    .argument('<name>')
    .action((node: string, flags: Flags) => revoke(node, flags));
}

async function invite(node: string, flags: Flags): Promise<void> {
  const settings = readSettings(INVITE_SETTINGS, flags, process.env);
  const inviter = await inviterFor(node, settings);
  const invitation = await inviter.invite({
    expiresInMs: settings.expires,
    namespaces: settings.namespace,
    addresses: settings.address,
  });
  console.log(JSON.stringify(invitation, undefined, 2));
}

async function revoke(node: string, flags: Flags): Promise<void> {
  const inviter = await inviterFor(node, readSettings(CHOICE_SETTINGS, flags, process.env));
  if (!(await inviter.revoke())) throw new Error(`${node} has no invitation`);
  console.log(`The invitation of ${node} is revoked.`);
}

async function inviterFor(node: string, settings: SettingsOf<typeof CHOICE_SETTINGS>): Promise<Inviter> {
  if (!HostName.safeParse(node).success) {
    throw new UsageError(
      "a host's name must be at most 63 lower-case letters, digits, dots and dashes, " +
        'with a letter or digit at each end and beside each dot',
    );
  }
  return inviterOf(await chooseTender(settings, process.env), node);
}
