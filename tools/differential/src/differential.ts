import { TestCluster } from '@tender/harness';
import { Findings } from './findings.js';
import { freeze } from './judge/freeze.js';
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
  /** Ends the run at once, and it then rejects. */
  readonly signal?: AbortSignal;
}

export async function runDifferential({
  seed,
  verdicts,
  onMismatch,
  onProgress,
  signal,
}: Run): Promise<Findings> {
  const cluster = await TestCluster.start();
  const findings = new Findings();
  const judgeAll = async () => {
    signal?.throwIfAborted();
    await freeze(cluster);
    for (let done = 0, next = seed; done < verdicts; next++) {
      const scenario = randomScenario(next, Math.min(PROBES_PER_CLUSTER, verdicts - done));
      const mismatch = findings.add(scenario, await hear(cluster, scenario));
      if (mismatch) onMismatch(mismatch);
      done += scenario.probes.length;
      onProgress?.(done);
    }
  };
  const broken = new Promise<never>((_, reject) => {
    void cluster.servers.failed.then(reject);
    signal?.addEventListener('abort', () => reject(new Error('interrupted')));
  });
  try {
    await Promise.race([judgeAll(), broken]);
    return findings;
  } finally {
    await cluster.stop();
  }
}
