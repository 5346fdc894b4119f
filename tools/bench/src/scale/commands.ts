import { readFile, writeFile } from 'node:fs/promises';
import { asTyped, refuseStrayFlags, stopSignal, wholeNumber, writableFile } from '@tender/service';
import type { Command } from 'commander';
import { drawChart } from '../report/chart.js';
import { saveTo } from '../report/save.js';
import type { Report } from '../report/text.js';
import { IDENTICAL_PODS, type Workload } from '../workloads.js';
import { measureChurn } from './churn.js';
import { measureGrowth } from './growth.js';
import { MATCHER_WORKLOADS, measureMatcher } from './matcher.js';

/** The smallest size. */
export interface ScaleOptions {
  readonly nodes: number;
  readonly pods: number;
}

type Measure<Options> = (
  options: Options,
  signal: AbortSignal,
  save: (report: object) => Promise<void>,
) => Promise<{ lines: string[]; sound: boolean }>;

/** The commands that measure Tender alone, and the one that draws the chart. */
export function addScaleCommands(program: Command): void {
  const add = <Options>(name: string, description: string, measure: Measure<Options>) =>
    program
      .command(name)
      .description(description)
      .option('--json <file>', 'also write the figures to this file', writableFile)
      .hook('preAction', refuseStrayFlags)
      .action(async (options: Options & { json?: string }) => {
        const { lines, sound } = await measure(options, stopSignal(), saveTo(options.json));
        console.log(['', ...lines].join('\n'));
        if (!sound) throw new Error('a check failed');
      });

  addSize(add('growth', 'measure how the CPU a pod grows with nodes and pods', measureGrowth), [
    IDENTICAL_PODS,
  ]);
  addSize(add('matcher', 'measure the matcher alone, with no servers', measureMatcher), MATCHER_WORKLOADS);
  add('churn', 'see whether memory stays flat while pods and nodes come and go', measureChurn).option(
    '--minutes <n>',
    'how long',
    wholeNumber(1, 1440),
    20,
  );

  program
    .command('chart')
    .description('draw the rates in files that --json wrote')
    .argument('<json...>')
    .requiredOption('--svg <file>', 'where to write the chart', writableFile)
    .hook('preAction', refuseStrayFlags)
    .action(async (files: string[], { svg }: { svg: string }) =>
      writeFile(svg, drawChart((await Promise.all(files.map(readResults))).flat())),
    );
}

function addSize(command: Command, workloads: readonly Workload[]): void {
  command
    .option('--nodes <n>', 'nodes at the smallest size', wholeNumber(1, 1000), 500)
    .option('--pods <n>', 'pods at the smallest size', wholeNumber(2, 5000), 5000)
    .hook('preAction', () => {
      const { nodes, pods } = command.opts<ScaleOptions>();
      const needed = Math.max(...workloads.map(({ nodesFor }) => nodesFor(pods)));
      if (nodes < needed) command.error(`error: --pods ${pods} needs --nodes ${needed} or more`);
    });
}

async function readResults(file: string): Promise<Report['results']> {
  const { results } = JSON.parse(await readFile(asTyped(file), 'utf8')) as Partial<Report>;
  if (!results?.every((result) => 'runs' in result))
    throw new Error(`${file} does not hold the runs of workloads`);
  return results;
}
