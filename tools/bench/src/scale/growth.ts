import { runTrial, timed } from '../benchmark.js';
import { tender } from '../contenders/tender.js';
import { isSound } from '../measure/audit.js';
import type { Figures } from '../measure/figures.js';
import { formatMachine, prepareMachine } from '../report/machine.js';
import { Snapshots } from '../snapshots.js';
import { IDENTICAL_PODS as workload } from '../workloads.js';
import type { ScaleOptions } from './commands.js';
import { formatStep, judgeSteps, sizeOf, type Cost } from './steps.js';

/** Tender alone on the real server: first ten times the nodes, then ten times the pods. */
export async function measureGrowth(
  { nodes, pods }: ScaleOptions,
  signal: AbortSignal,
  save: (report: object) => Promise<void>,
) {
  const machine = await prepareMachine(signal);
  await using snapshots = await Snapshots.open(signal);
  const trials: (Cost & Figures)[] = [];
  for (const cost of [
    { nodes, pods },
    { nodes: 10 * nodes, pods },
    { nodes: 10 * nodes, pods: 10 * pods },
  ]) {
    const size = { ...cost, idlePods: 0 };
    const snapshot = await timed(`${sizeOf(size)}, set-up`, () => snapshots.of(workload, size, false));
    trials.push({
      ...cost,
      ...(await runTrial(sizeOf(size), { contender: tender, workload, size, snapshot }, signal)),
    });
    await save({ machine, trials, steps: judgeSteps(trials) });
  }
  const lines = trials.map(
    (trial) =>
      `${sizeOf(trial)}: ${trial.podsPerSecond.toFixed(0)} pods/s, ${trial.cpuMsPerPod?.toFixed(2) ?? '-'} ms of CPU a pod, ` +
      `${trial.peakMemoryMiB?.toFixed(0) ?? '-'} MiB, ${trial.scheduledEvents} Scheduled events`,
  );
  return {
    lines: [...lines, ...judgeSteps(trials).map(formatStep), ...formatMachine(machine)],
    sound: trials.every(isSound),
  };
}
