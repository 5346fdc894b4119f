import { findPrograms } from '@tender/sandbox';
import { withCluster, type Cluster } from './cluster.js';
import { CONTENDERS } from './contenders/index.js';
import { Trial } from './measure/trial.js';
import type { Options } from './options.js';
import { describeMachine } from './report/machine.js';
import type { Report, WorkloadResult } from './report/text.js';
import { judge, type Run } from './report/verdicts.js';
import { WORKLOADS, type Workload } from './workloads.js';

export async function benchmark(options: Options, signal: AbortSignal): Promise<Report> {
  const { nodes, pods, idlePods } = options;
  const programs = await findPrograms(['etcd', 'kube-apiserver', 'kube-scheduler', 'nats-server'], {
    progress: (line) => console.error(line),
    signal,
  });
  const machine = describeMachine(programs['kube-apiserver']);
  const results: WorkloadResult[] = [];
  for (const workload of WORKLOADS) {
    const runs: Run[] = [];
    while (runs.length < options.runs) runs.push(await runOnce(workload, runs.length, options, signal));
    results.push({ workload: workload.name, runs, verdicts: judge(runs, pods, workload.rateTarget) });
  }
  return { machine, size: { nodes, pods, idlePods }, results };
}

async function runOnce(workload: Workload, index: number, options: Options, signal: AbortSignal) {
  const chosen = CONTENDERS.filter(({ name }) => name === (options.only ?? name));
  // The order rotates, so that no contender always meets the coldest or the hottest machine.
  const first = index % chosen.length;
  const run: Run = {};
  for (const contender of [...chosen.slice(first), ...chosen.slice(0, first)]) {
    const progress = (line: string) =>
      console.error(`${workload.name}, run ${index + 1} of ${options.runs}, ${contender.name}: ${line}`);
    progress('starting a control plane');
    const trial = (cluster: Cluster) => new Trial(cluster, contender, workload, options, progress).run();
    run[contender.name] = await withCluster(signal, trial, contender);
  }
  return run;
}
