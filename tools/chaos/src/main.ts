import { randomInt } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { messageOf } from '@tender/kube';
import {
  asTyped,
  duration,
  listOf,
  oneOf,
  parserOf,
  runAndExit,
  stopSignal,
  wholeNumber,
  writableFile,
} from '@tender/service';
import { Command, InvalidArgumentError } from 'commander';
import { runChaos, type ChaosOptions } from './chaos.js';
import { FAULT_NAMES } from './faults.js';
import { formatReport } from './report.js';
import { withStage, type StageOptions } from './stage.js';
import { formatTakeovers, measureTakeovers } from './takeover.js';

const MAX_SEED = 2 ** 31;

type CommonOptions = StageOptions & { readonly json?: string };

function madeFolder(text: string): string {
  const folder = asTyped(text);
  try {
    mkdirSync(folder, { recursive: true });
    return folder;
  } catch (error) {
    throw new InvalidArgumentError(`It cannot be made: ${messageOf(error)}.`);
  }
}

const faultList = parserOf(listOf(oneOf(FAULT_NAMES)));

const withCommonOptions = (command: Command) =>
  command
    .option(
      '--lease-duration <time>',
      "the leaders' Leases (default: Tender's own)",
      parserOf(duration('2s', '1m')),
    )
    .option('--json <file>', 'also write the report to this file', writableFile)
    .option('--logs <dir>', "keep the output of Tender's processes in this folder", madeFolder);

const progress = (line: string) => console.error(`${Math.round(performance.now() / 1000)} s: ${line}`);

const program = new Command('npm run chaos --')
  .description('Break real Tender processes and their servers under load, and check what follows')
  .usage('[command] [options]')
  .enablePositionalOptions()
  .exitOverride();

withCommonOptions(program)
  .option('--seed <n>', 'sets the load and the order of faults (default: random)', wholeNumber(0, MAX_SEED))
  .option('--rounds <n>', 'how often each fault strikes', wholeNumber(1, 100), 1)
  .option('--faults <names>', `some of ${FAULT_NAMES.join(', ')}, with commas (default: all)`, faultList)
  .action(async (options: CommonOptions & Partial<ChaosOptions> & { rounds: number }) => {
    const { seed = randomInt(MAX_SEED), faults = FAULT_NAMES, rounds } = options;
    progress(`starting, with seed ${seed}`);
    const report = await withStage(options, stopSignal(), (stage) =>
      runChaos(stage, { seed, faults, rounds }, progress),
    );
    await publish(formatReport(report), report, options.json);
    if (!report.sound) throw new Error('a check failed');
  });

withCommonOptions(program.command('takeover'))
  .description('time the takeover of each leader, after a clean stop and after a crash')
  .option('--pending <n>', 'pods that are pending meanwhile', wholeNumber(0, 20_000), 5000)
  .action(async (options: CommonOptions & { pending: number }) => {
    const report = await withStage(options, stopSignal(), (stage) =>
      measureTakeovers(stage, options.pending, progress),
    );
    await publish(formatTakeovers(report), report, options.json);
  });

async function publish(text: string, report: object, jsonFile: string | undefined): Promise<void> {
  console.log(`\n${text}`);
  if (jsonFile) await writeFile(jsonFile, `${JSON.stringify(report, null, 2)}\n`);
}

await runAndExit('chaos', () => program.parseAsync());
