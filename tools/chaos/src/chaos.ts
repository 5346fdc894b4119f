import { Dice } from '@tender/harness';
import { messageOf } from '@tender/kube';
import { FAULTS, type FaultName } from './faults.js';
import { Load } from './load.js';
import { reportOf, type Report, type Trial } from './report.js';
import type { Stage } from './stage.js';

export interface ChaosOptions {
  readonly seed: number;
  readonly rounds: number;
  readonly faults: readonly FaultName[];
}

/** Each round has every chosen fault once, in an order that the seed sets. */
export async function runChaos(
  stage: Stage,
  options: ChaosOptions,
  progress: (line: string) => void,
): Promise<Report> {
  const load = new Load(stage);
  await load.canary('lent');
  load.start(options.seed);
  await load.canary('nodes');
  const trials: Trial[] = [];
  for (const fault of scheduleOf(options)) {
    progress(fault);
    load.audit.during = trials.length;
    const trial = await inflict(fault, stage, load);
    trials.push(trial);
    // Its harm may not have been undone, so whatever followed would prove nothing.
    if (trial.problem) return reportOf(options.seed, trials, load.audit);
  }
  progress('waiting for the last pods');
  await load.finish();
  return reportOf(options.seed, trials, load.audit);
}

function scheduleOf({ seed, rounds, faults }: ChaosOptions): FaultName[] {
  const dice = new Dice(-1 - seed);
  const round = () =>
    faults
      .map((fault) => ({ fault, place: dice.between(0, 1_000_000) }))
      .sort((a, b) => a.place - b.place)
      .map(({ fault }) => fault);
  return Array.from({ length: rounds }, round).flat();
}

async function inflict(fault: FaultName, stage: Stage, load: Load): Promise<Trial> {
  let resumeSeconds: number | undefined;
  const resumes = async () => {
    const from = performance.now();
    const boundAt = await Promise.all([load.canary('nodes'), load.canary('lent')]);
    resumeSeconds = Math.max(resumeSeconds ?? 0, (Math.max(...boundAt) - from) / 1000);
  };
  try {
    await FAULTS[fault]({ stage, load, resumes });
    await stage.untilReady();
    return { fault, resumeSeconds };
  } catch (error) {
    stage.signal.throwIfAborted();
    return { fault, resumeSeconds, problem: messageOf(error) };
  }
}
