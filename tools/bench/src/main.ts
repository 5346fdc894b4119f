import { writeFile } from 'node:fs/promises';
import { messageOf } from '@tender/kube';
import { shutdownSignal } from '@tender/service';
import { Command, CommanderError } from 'commander';
import { benchmark } from './benchmark.js';
import { POST_BINDINGS_COMMAND } from './contenders/ceiling.js';
import { postBindings } from './contenders/post-bindings.js';
import { addOptions, checkRoom, type Options } from './options.js';
import { formatReport } from './report/text.js';

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

const program = new Command('npm run bench --')
  .description('Measure Tender against kube-scheduler and against bare Binding posts')
  .usage('[options]')
  .exitOverride();

addOptions(program).action(async (options: Options) => {
  checkRoom(program, options);
  const report = await benchmark(options, stopSignal());
  console.log(`\n${formatReport(report)}`);
  if (options.json) await writeFile(options.json, `${JSON.stringify(report, null, 2)}\n`);
  if (!report.results.every(({ verdicts }) => verdicts.placementsSound)) throw new Error('a check failed');
});

program.command(`${POST_BINDINGS_COMMAND} <kubeconfig>`, { hidden: true }).action(postBindings);

/** Even an uncaught error, such as that of a closed pipe, must go through the orderly stop. */
function stopSignal(): AbortSignal {
  const stop = new AbortController();
  shutdownSignal({ info: console.error, error: console.error }).addEventListener('abort', () =>
    stop.abort(new Error('interrupted')),
  );
  process.on('uncaughtException', (error) => stop.abort(error));
  return stop.signal;
}

async function exitCode(): Promise<number> {
  try {
    await program.parseAsync();
    return 0;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode && EXIT_USAGE;
    console.error(`bench: ${messageOf(error)}`);
    return EXIT_FAILURE;
  }
}

const code = await exitCode();
// Idle connections would keep the process alive. The empty write waits for a slow pipe to take the output.
process.stdout.write('', () => process.exit(code));
