import { randomInt } from 'node:crypto';
import { messageOf } from '@tender/kube';
import { shutdownSignal } from '@tender/service';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { runDifferential } from './differential.js';

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,15}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  return Number(text);
};

const program = new Command('npm run differential --')
  .description('Ask Tender and kube-scheduler about the same random pods, and compare their answers')
  .option('--seed <number>', 'the seed of the first cluster (default: a random one)', atLeast(0))
  .option('--verdicts <count>', 'how many pods to ask about', atLeast(1), 5000)
  .exitOverride()
  .action(async ({ seed = randomInt(2 ** 31), verdicts }: { seed?: number; verdicts: number }) => {
    console.log(`Seed ${seed}`);
    const findings = await runDifferential({
      seed,
      verdicts,
      signal: shutdownSignal({ info: console.error, error: console.error }),
      onMismatch: console.log,
      onProgress: (done) =>
        console.error(`${done} of ${verdicts} verdicts after ${Math.round(process.uptime())} s`),
    });
    console.log(findings.summary());
    if (findings.mismatches > 0) throw new Error('the schedulers differ');
  });

async function exitCode(): Promise<number> {
  try {
    await program.parseAsync();
    return 0;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode && EXIT_USAGE;
    console.error(`differential: ${messageOf(error)}`);
    return EXIT_FAILURE;
  }
}

const code = await exitCode();
// Idle connections would keep the process alive. The empty write waits for a slow pipe to take the output.
process.stdout.write('', () => process.exit(code));
