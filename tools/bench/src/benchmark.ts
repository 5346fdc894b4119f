import { withCluster, type Cluster } from './cluster.js';
import type { Contender } from './contenders/contender.js';
import { contendersFor } from './contenders/index.js';
import type { Figures } from './measure/figures.js';
import { Trial } from './measure/trial.js';
import type { Options } from './options.js';
import { prepareMachine } from './report/machine.js';
import type { Report, WorkloadResult } from './report/text.js';
import { judge, type Run } from './report/verdicts.js';
import { orderInRun } from './runs.js';
import { Snapshots } from './snapshots.js';
import { REAL_PODS, sizeFor, type Size, type Workload } from './workloads.js';

/** `save` is given the report so far after every trial. */
export async function benchmark(
  options: Options,
  signal: AbortSignal,
  save: (report: Report) => Promise<void>,
): Promise<Report> {
  const { nodes, pods, idlePods, workload: workloads = [REAL_PODS] } = options;
  const results: WorkloadResult[] = [];
  const machine = await prepareMachine(signal, 'kube-scheduler');
  const report = { machine, size: { nodes, pods, idlePods }, results };
  await using snapshots = await Snapshots.open(signal, options.snapshots);
  for (const workload of workloads) {
    const chosen = contendersFor(workload, options);
    if (chosen.length === 0) continue;
    const size = sizeFor(workload, options);
    const snapshot = await timed(`${workload.name}, set-up`, () =>
      snapshots.of(workload, size, workloads.length > 1),
    );
    const runs: Run[] = [];
    const place = results.length;
    for (let index = 0; index < options.runs; index++) {
      const run: Run = (runs[index] = {});
      const trials = orderInRun(chosen, index).map((contender) => ({
        title: `${workload.name}, run ${index + 1} of ${options.runs}, ${contender.name}`,
        contender,
        workload,
        size,
        snapshot,
      }));
      await runTrials(trials, options, signal, async ({ contender }, figures) => {
        run[contender.name] = figures;
        results[place] = { workload: workload.name, size, runs, verdicts: judge(runs, size.pods, workload) };
        await save(report);
      });
    }
  }
  return report;
}

interface TrialSpec {
  readonly contender: Contender;
  readonly workload: Workload;
  readonly size: Size;
  readonly snapshot: string;
}

/** `ready` is awaited once the control plane is up. */
export function runTrial(
  title: string,
  { contender, workload, size, snapshot }: TrialSpec,
  signal: AbortSignal,
  ready?: () => Promise<void>,
) {
  const trial = async (cluster: Cluster) => {
    await ready?.();
    return new Trial(cluster, contender, workload, size).run();
  };
  return timed(title, () => withCluster(signal, trial, contender, snapshot));
}

/** In turn, or `together`: each on its own control plane, so that all meet the machine at the same speed. */
export async function runTrials<T extends TrialSpec & { readonly title: string }>(
  trials: readonly T[],
  { together }: { readonly together?: boolean },
  signal: AbortSignal,
  record: (trial: T, figures: Figures) => Promise<void> | void,
): Promise<void> {
  if (!together) {
    for (const trial of trials) await record(trial, await runTrial(trial.title, trial, signal));
    return;
  }
  const starts = trials.map(() => Promise.withResolvers<undefined>());
  const running = trials.map(async (trial, at) => {
    const arrive = () => starts[at]?.resolve(undefined);
    const ready = async () => {
      arrive();
      await Promise.all(starts.map(({ promise }) => promise));
    };
    return { trial, figures: await runTrial(trial.title, trial, signal, ready).finally(arrive) };
  });
  // Every control plane must be gone before a failure ends the process.
  await Promise.allSettled(running);
  for (const { trial, figures } of await Promise.all(running)) await record(trial, figures);
}

export async function timed<T>(title: string, work: () => Promise<T>): Promise<T> {
  console.error(`${title}: started`);
  const startedAt = performance.now();
  const result = await work();
  console.error(`${title}: took ${((performance.now() - startedAt) / 1000).toFixed(0)} s`);
  return result;
}
