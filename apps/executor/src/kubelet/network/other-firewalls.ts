import { existsSync, readFileSync } from 'node:fs';
import { executablesNamed } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import { z } from 'zod';
import { runProgram } from '../host/run-program.js';
import {
  changesTo,
  commentOf,
  parseIptablesChain,
  parseNftChain,
  type Hook,
  type PassRule,
} from './pass-rules.js';
import { TABLE } from './ruleset.js';

const LEGACY_TABLES = '/proc/net/ip_tables_names';
const HOOKS = ['forward', 'input'] as const;

const Chain = z.object({
  family: z.enum(['ip', 'inet']),
  table: z.string(),
  name: z.string(),
  hook: z.enum(HOOKS),
  type: z.literal('filter'),
});
const Listing = z.object({ nftables: z.array(z.object({ chain: Chain.optional().catch(undefined) })) });

export type PassRules = Readonly<Record<Hook, readonly PassRule[]>>;

export const NO_PASS_RULES: PassRules = { forward: [], input: [] };

/** Makes the owner's chains hold these pass rules and no others of Tender's. Gives what could not be done. */
export async function setPassRules(nft: string, wanted: PassRules): Promise<string[]> {
  const problems: string[] = [];
  const note = (chain: string) => (error: unknown) => problems.push(`${chain}: ${messageOf(error)}`);
  // A host that never had a working `nft` must still be cleaned up.
  const listing = await runProgram(nft, ['--json', 'list', 'chains']).catch(
    (error: unknown) => void note('nft')(error),
  );
  for (const { chain } of listing ? Listing.parse(JSON.parse(listing)).nftables : []) {
    if (!chain || `${chain.family} ${chain.table}` === TABLE) continue;
    const name = `${chain.family} ${chain.table} ${chain.name}`;
    await updateNftChain(nft, name, wanted[chain.hook]).catch(note(name));
  }
  // Running iptables-legacy would make its table where there is none.
  const hasLegacyTable = existsSync(LEGACY_TABLES) && readFileSync(LEGACY_TABLES, 'utf8').includes('filter');
  const [iptables] = hasLegacyTable
    ? ['iptables-legacy', 'iptables'].flatMap((it) => executablesNamed(it))
    : [];
  for (const hook of iptables ? HOOKS : [])
    await updateLegacyChain(iptables ?? '', hook.toUpperCase(), wanted[hook]).catch(note(`iptables ${hook}`));
  return problems;
}

async function updateNftChain(nft: string, chain: string, wanted: readonly PassRule[]): Promise<void> {
  const listing = await runProgram(nft, ['--handle', '--stateless', `list chain ${chain}`]);
  const { add, before, remove } = changesTo(parseNftChain(listing), wanted);
  // Only what iptables can also read back, since this may be its table.
  const textOf = (rule: PassRule) =>
    `${rule.source ? `ip saddr ${rule.source} ` : ''}${rule.destination ? `ip daddr ${rule.destination} ` : ''}counter accept comment "${commentOf(rule)}"`;
  const commands = [
    ...add.map(
      (rule) => `${before ? `insert rule ${chain} position ${before}` : `add rule ${chain}`} ${textOf(rule)}`,
    ),
    ...remove.map((handle) => `delete rule ${chain} handle ${handle}`),
  ];
  if (commands.length > 0) await runProgram(nft, [commands.join('; ')]);
}

async function updateLegacyChain(
  iptables: string,
  chain: string,
  wanted: readonly PassRule[],
): Promise<void> {
  const run = (...args: string[]) => runProgram(iptables, ['--wait', ...args]);
  const argumentsOf = (rule: PassRule) => [
    ...(rule.source ? ['-s', rule.source] : []),
    ...(rule.destination ? ['-d', rule.destination] : []),
    ...['-m', 'comment', '--comment', commentOf(rule), '-j', 'ACCEPT'],
  ];
  const state = parseIptablesChain(await run('-S', chain));
  const { add, before, remove } = changesTo(state, wanted);
  // By its text: another program may renumber the rules meanwhile.
  for (const { comment } of state.rules.filter(({ id }) => remove.includes(id)))
    await run('-D', chain, ...argumentsOf(ruleOf(comment)));
  const position = Number(before) - remove.filter((id) => Number(id) < Number(before)).length;
  for (const [index, rule] of add.entries())
    await run(...(before ? ['-I', chain, String(position + index)] : ['-A', chain]), ...argumentsOf(rule));
}

function ruleOf(comment = ''): PassRule {
  const [source, , destination] = comment
    .split(' ')
    .slice(-3)
    .map((word) => (word === 'any' ? undefined : word));
  return { source, destination };
}
