import { withCluster, type Cluster } from './cluster.js';
import type { Contender } from './contenders/contender.js';
import { contendersFor } from './contenders/index.js';
import { Trial } from './measure/trial.js';
import type { Options } from './options.js';
import { prepareMachine } from './report/machine.js';
import type { Report, WorkloadResult } from './report/text.js';
import { judge, type Run } from './report/verdicts.js';
import { orderInRun } from './runs.js';
import { Snapshots } from './snapshots.js';
import { IDENTICAL_PODS, sizeFor, type Size, type Workload } from './workloads.js';

/** `save` is given the report so far after every trial. */
export async function benchmark(
  options: Options,
  signal: AbortSignal,
  save: (report: Report) => Promise<void>,
): Promise<Report> {
  const { nodes, pods, idlePods, only, workload: workloads = [IDENTICAL_PODS] } = options;
  const results: WorkloadResult[] = [];
  const machine = await prepareMachine(signal, 'kube-scheduler');
  const report = { machine, size: { nodes, pods, idlePods }, results };
  await using snapshots = await Snapshots.open(signal);
  for (const workload of workloads) {
    const chosen = contendersFor(workload, only, options.baseline);
    if (chosen.length === 0) continue;
    const size = sizeFor(workload, options);
    const snapshot = await timed(`${workload.name}, set-up`, () =>
      snapshots.of(workload, size, workloads.length > 1),
    );
    const runs: Run[] = [];
    const place = results.length;
    for (let index = 0; index < options.runs; index++) {
      const run: Run = (runs[index] = {});
      for (const contender of orderInRun(chosen, index)) {
        const title = `${workload.name}, run ${index + 1} of ${options.runs}, ${contender.name}`;
        run[contender.name] = await runTrial(title, { contender, workload, size, snapshot }, signal);
        results[place] = { workload: workload.name, size, runs, verdicts: judge(runs, size.pods, workload) };
        await save(report);
      }
    }
  }
  return report;
}

export function runTrial(
  title: string,
  {
    contender,
    workload,
    size,
    snapshot,
  }: { contender: Contender; workload: Workload; size: Size; snapshot: string },
  signal: AbortSignal,
) {
  const trial = (cluster: Cluster) => new Trial(cluster, contender, workload, size).run();
  return timed(title, () => withCluster(signal, trial, contender, snapshot));
}

export async function timed<T>(title: string, work: () => Promise<T>): Promise<T> {
  console.error(`${title}: started`);
  const startedAt = performance.now();
  const result = await work();
  console.error(`${title}: took ${((performance.now() - startedAt) / 1000).toFixed(0)} s`);
  return result;
}
