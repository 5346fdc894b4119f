import { statSync } from 'node:fs';
import { asTyped, refuseStrayFlags, stopSignal, wholeNumber, writableFile } from '@tender/service';
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { withCluster } from '../cluster.js';
import { formatMachine, prepareMachine } from '../report/machine.js';
import { saveTo } from '../report/save.js';
import { mark } from '../report/text.js';
import { TENDER } from '../services.js';
import { allMet, formatFigure } from './figures.js';
import { Trial, type TrialOptions } from './trial.js';
import { measureStall, STALLS } from './workloads.js';

interface StallsOptions extends TrialOptions {
  readonly scale: number;
  readonly json?: string;
}

function fraction(text: string): number {
  const scale = Number(text);
  if (scale >= 0.01 && scale <= 1) return scale;
  throw new InvalidArgumentError('It must be a number from 0.01 to 1.');
}

function existingFile(text: string): string {
  const file = asTyped(text);
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) return file;
  throw new InvalidArgumentError('There is no such file.');
}

export function addStallsCommand(program: Command): void {
  const names = STALLS.map(({ name }) => name);
  program
    .command('stalls')
    .description('see whether a large job or backlog holds up other pods, the event loop or a takeover')
    .addArgument(new Argument('[names...]', 'the workloads, or else all').choices(names))
    .option('--scale <fraction>', 'multiplies the numbers of nodes and pods', fraction, 1)
    .option('--time-limit <seconds>', 'how long to wait for each result', wholeNumber(1, 3600), 90)
    .addOption(
      new Option('--tender <file>', 'the tender.mjs to measure')
        .argParser(existingFile)
        .default(TENDER, "this checkout's"),
    )
    .option('--json <file>', 'also write the figures to this file, after every workload', writableFile)
    .hook('preAction', refuseStrayFlags)
    .action((chosen: string[], options: StallsOptions) => run(chosen.length > 0 ? chosen : names, options));
}

async function run(names: readonly string[], options: StallsOptions): Promise<void> {
  const { scale, tender, timeLimit, json } = options;
  const signal = stopSignal();
  const machine = await prepareMachine(signal);
  const results = [];
  for (const stall of STALLS.filter(({ name }) => names.includes(name))) {
    const size = { nodes: Math.round(stall.nodes * scale), pods: Math.round(stall.pods * scale) };
    console.log(`\n${stall.name}: on ${size.nodes} nodes, ${size.pods} pods ${stall.situation}`);
    const figures = await withCluster(signal, async (cluster) => {
      await using trial = await Trial.open(cluster, options);
      return await measureStall(stall, trial, size);
    });
    const met = allMet(figures);
    console.log([...figures.map(formatFigure), `${stall.name}: ${mark(met)}`].join('\n'));
    results.push({ workload: stall.name, size, figures, met });
    await saveTo(json)({ machine, tender, scale, timeLimit, results });
  }
  console.log(
    ['', `Measured ${tender}, with a time limit of ${timeLimit} s.`, ...formatMachine(machine)].join('\n'),
  );
}
