import type { TestCluster } from '@tender/harness';
import { Findings } from './findings.js';
import { hear } from './judge/hearing.js';
import { randomScenario } from './random/scenario.js';

/** A new cluster costs about as much as this many probes. */
const PROBES_PER_CLUSTER = 125;

export interface Run {
  /** That of the first cluster. Each further one takes the next number. */
  readonly seed: number;
  readonly verdicts: number;
  readonly onMismatch: (text: string) => void;
  readonly onProgress?: (verdicts: number) => void;
}

/** Compares the schedulers on random scenarios. The cluster must be frozen. */
export async function runDifferential(
  cluster: TestCluster,
  { seed, verdicts, onMismatch, onProgress }: Run,
): Promise<Findings> {
  const findings = new Findings();
  for (let done = 0, next = seed; done < verdicts; next++) {
    const scenario = randomScenario(next, Math.min(PROBES_PER_CLUSTER, verdicts - done));
    const mismatch = findings.add(scenario, await hear(cluster, scenario));
    if (mismatch) onMismatch(mismatch);
    done += scenario.probes.length;
    onProgress?.(done);
  }
  return findings;
}
