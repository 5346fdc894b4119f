import { randomInt } from 'node:crypto';
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { messageOf } from '@tender/kube';
import { duration, integer, listOf, oneOf, runAndExit, stopSignal } from '@tender/service';
import { Command, InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { runChaos, type ChaosOptions } from './chaos.js';
import { FAULT_NAMES } from './faults.js';
import { formatReport } from './report.js';
import { withStage, type StageOptions } from './stage.js';
import { formatTakeovers, measureTakeovers } from './takeover.js';

const MAX_SEED = 2 ** 31;

type CommonOptions = StageOptions & { readonly json?: string };

const reading =
  <T>(read: (text: string) => T) =>
  (text: string): T => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(
        error instanceof z.ZodError ? `It ${error.issues[0]?.message}.` : messageOf(error),
      );
    }
  };
const by = <T>(schema: z.ZodType<T>) => reading((text) => schema.parse(text));

const writableFile = reading((file) => {
  accessSync(dirname(resolve(file)), constants.W_OK);
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new Error('It is a folder.');
  return file;
});
const madeFolder = reading((folder) => {
  mkdirSync(folder, { recursive: true });
  return folder;
});
const faultList = by(listOf(oneOf(FAULT_NAMES)));

const withCommonOptions = (command: Command) =>
  command
    .option(
      '--lease-duration <time>',
      "the leaders' Leases (default: Tender's own)",
      by(duration('2s', '1m')),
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
  .option('--seed <n>', 'sets the load and the order of faults (default: random)', by(integer(0, MAX_SEED)))
  .option('--rounds <n>', 'how often each fault strikes', by(integer(1, 100)), 1)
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
  .option('--pending <n>', 'pods that are pending meanwhile', by(integer(0, 20_000)), 5000)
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
