import { flagOf, variableOf, type SettingTable } from '@tender/service';
import type { Command } from 'commander';

export type Flags = Record<string, string | boolean | undefined>;

/** Commander only collects the text. `readSettings` applies variables and defaults, and checks it. */
export function addFlags(command: Command, table: SettingTable): Command {
  for (const [key, setting] of Object.entries(table)) {
    const flag = setting.value ? `${flagOf(key)} <${setting.value}>` : flagOf(key);
    const fallback = setting.default ? ` (default: ${setting.default})` : '';
    command.option(flag, `${setting.description}${fallback} [${variableOf(key)}]`);
  }
  return command;
}
