import { messageOf } from '@tender/kube';
import { CommanderError } from 'commander';
import { UsageError } from './settings/settings.js';

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

/** Runs a command to its end and exits: with 2 after wrong usage, and with 1 after any other error. */
export async function runAndExit(name: string, run: () => Promise<unknown>): Promise<void> {
  const code = await run().then(
    () => 0,
    (error: unknown) => {
      // Commander has printed its own message.
      if (error instanceof CommanderError) return error.exitCode && EXIT_USAGE;
      console.error(`${name}: ${messageOf(error)}`);
      return error instanceof UsageError ? EXIT_USAGE : EXIT_FAILURE;
    },
  );
  // Idle connections would keep the process alive. The empty write waits for a slow pipe to take the output.
  process.stdout.write('', () => process.exit(code));
}
