import type { Command } from 'commander';

export function addCredentialsCommand(program: Command): void {
  program.command('credentials').action(() => Promise.reject(new Error('it is not built yet')));
}
