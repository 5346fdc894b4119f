import { readFile, writeFile } from 'node:fs/promises';
import { asTyped, refuseStrayFlags, stopSignal, wholeNumber, writableFile } from '@tender/service';
import { Option, type Command } from 'commander';
import { snapshotsOption } from '../options.js';
import { measurePacking } from '../packing/benchmark.js';
import { drawChart } from '../report/chart.js';
import { saveTo } from '../report/save.js';
import type { Report } from '../report/text.js';
import { measureWeek } from '../week/benchmark.js';
import { IDENTICAL_PODS, type Workload } from '../workloads.js';
import { measureChurn } from './churn.js';
import { measureGrowth } from './growth.js';
import { measureLimit } from './limit.js';
import { MATCHER_WORKLOADS } from './matcher-workloads.js';
import { measureMatcher } from './matcher.js';
import { measureQueues } from './queues.js';
import { measureTopology } from './topology.js';

const RUNNING_PODS_A_NODE = 30;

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
  addSize(
    add('matcher', 'measure the matcher alone, with no servers', measureMatcher).addOption(
      new Option('--workload <name>', 'measure only this one').choices(
        MATCHER_WORKLOADS.map(({ key }) => key),
      ),
    ),
    MATCHER_WORKLOADS,
  );
  add('limit', 'measure the start, a takeover and the memory in a cluster of the largest size', measureLimit)
    .option('--nodes <n>', 'nodes in the cluster', wholeNumber(1, 5000), 5000)
    .option('--pods <n>', 'running pods', wholeNumber(1, 150_000), 150_000)
    .addOption(snapshotsOption())
    .hook('preAction', (command) => {
      const { nodes, pods } = command.opts<ScaleOptions>();
      if (pods > RUNNING_PODS_A_NODE * nodes)
        command.error(`error: --pods ${pods} needs --nodes ${Math.ceil(pods / RUNNING_PODS_A_NODE)} or more`);
    });
  add('topology', 'measure the choice of a domain for a gang, with no servers', measureTopology)
    .option('--racks <n>', 'racks to choose from', wholeNumber(25, 2000), 500)
    .option('--runs <n>', 'decisions to take the median of', wholeNumber(1, 100), 9);
  add('week', 'replay a generated week of five teams against two baselines, with no servers', measureWeek)
    .option('--seed <n>', 'the first seed', wholeNumber(0, 1e9), 1)
    .option('--weeks <n>', 'how many to replay, each with the next seed', wholeNumber(1, 100), 1)
    .option('--days <n>', 'the days of a week', wholeNumber(1, 30), 7)
    .option(
      '--checkpoint-minutes <n>',
      'how often jobs save their work; 0 for never',
      wholeNumber(0, 1440),
      30,
    )
    .option('--min-run-time <duration>', 'that of every Queue');
  add('queues', 'measure how much slower a backlog drains with many Queues', measureQueues)
    .option('--queues <n>', 'leaves that the pods are spread over', wholeNumber(1, 1900), 200)
    .option('--nodes <n>', 'nodes in the cluster', wholeNumber(1, 5000), 5000)
    .option('--pods <n>', 'pods in the backlog', wholeNumber(1, 50_000), 5000)
    .option('--together', 'run both sides at the same time, each on its own control plane')
    .option('--runs <n>', 'runs to take the median of', wholeNumber(1, 100), 3);
  add(
    'packing',
    "measure how many GPUs are given out on Alibaba's trace, against kube-scheduler",
    measurePacking,
  )
    .requiredOption('--traces <folder>', 'holds the CSV files of cluster-trace-gpu-v2023')
    .option('--seed <n>', 'the first seed', wholeNumber(0, 1e9), 1)
    .option('--runs <n>', 'how many seeds', wholeNumber(1, 100), 3);
  add('churn', 'see whether memory stays flat while pods and nodes come and go', measureChurn)
    .option('--minutes <n>', 'how long', wholeNumber(1, 1440), 20)
    .option('--heap-snapshots <dir>', 'write one after each quarter, and compare their live data', asTyped);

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

function addSize(command: Command, workloads: readonly Pick<Workload, 'nodesFor'>[]): void {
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
