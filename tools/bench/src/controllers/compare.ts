import { processOf, withCluster, type Cluster } from '../cluster.js';
import { cpuMeter } from '../measure/processes.js';
import type { RaceOptions } from '../options.js';
import { prepareMachine, type Machine } from '../report/machine.js';
import { orderInRun } from '../runs.js';
import { CONTROLLER_NAMES, START, type ControllerName } from './contenders.js';
import type { Figures, Race, Row } from './race.js';
import { judge, type Run, type Verdict } from './verdicts.js';

const COST_ROWS: readonly Row[] = [
  { figure: 'cpuSeconds', label: 'its CPU (s)', decimals: 2 },
  { figure: 'apiServerCpuSeconds', label: "the API server's CPU (s)", decimals: 2 },
  { figure: 'peakMemoryMiB', label: 'its peak resident memory (MiB)', decimals: 0 },
];

export interface RaceReport extends Pick<Race, 'title' | 'rows' | 'notes'> {
  readonly machine: Machine;
  readonly runs: readonly Run[];
  readonly verdicts: readonly Verdict[];
}

/** Runs the race with each contender in turn, each time on a fresh control plane. */
export async function compare(race: Race, options: RaceOptions, signal: AbortSignal): Promise<RaceReport> {
  const machine = await prepareMachine(signal, 'kube-controller-manager');
  const chosen = CONTROLLER_NAMES.filter((name) => name === (options.only ?? name));
  const runs: Run[] = [];
  for (let index = 0; index < options.runs; index++) {
    const run: Run = {};
    for (const name of orderInRun(chosen, index)) {
      console.error(`${race.service}, run ${index + 1} of ${options.runs}: ${name}`);
      run[name] = await withCluster(signal, (cluster) => measure(cluster, race, name));
    }
    runs.push(run);
  }
  const { title, notes } = race;
  return {
    title,
    notes,
    rows: [...race.rows, ...COST_ROWS],
    machine,
    runs,
    verdicts: judge(runs, race.rows),
  };
}

async function measure(cluster: Cluster, race: Race, name: ControllerName): Promise<Figures> {
  const contender = await START[name](cluster, race);
  const run = await race.prepare(cluster);
  const meters = [contender, processOf(cluster, 'kube-apiserver')].map(cpuMeter);
  const figures = await run();
  const [cpuSeconds, apiServerCpuSeconds] = meters.map((read) => read()?.cpuSeconds);
  return { ...figures, cpuSeconds, apiServerCpuSeconds, peakMemoryMiB: contender.peakMemoryMiB() };
}
