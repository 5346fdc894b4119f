import { randomInt } from 'node:crypto';
import { TestCluster } from '@tender/harness';
import { aborted, runAndExit, stopSignal } from '@tender/service';
import { Command, InvalidArgumentError } from 'commander';
import { runDifferential } from './differential.js';
import { freeze } from './judge/freeze.js';

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,15}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  return Number(text);
};

/** It rejects at once if a server dies or the user interrupts, and leaves no server running. */
async function inFrozenCluster<T>(work: (cluster: TestCluster) => Promise<T>): Promise<T> {
  const signal = stopSignal();
  const cluster = await TestCluster.start();
  const broken = new Promise<never>((_, reject) => {
    void cluster.servers.failed.then(reject);
    void aborted(signal).then(() => reject(signal.reason as Error));
  });
  try {
    return await Promise.race([freeze(cluster).then(() => work(cluster)), broken]);
  } finally {
    await cluster.stop();
  }
}

const program = new Command('npm run differential --')
  .description('Ask Tender and kube-scheduler about the same random pods, and compare their answers')
  .option('--seed <number>', 'the seed of the first cluster (default: a random one)', atLeast(0))
  .option('--verdicts <count>', 'how many pods to ask about', atLeast(1), 5000)
  .exitOverride()
  .action(async ({ seed = randomInt(2 ** 31), verdicts }: { seed?: number; verdicts: number }) => {
    console.log(`Seed ${seed}`);
    const findings = await inFrozenCluster((cluster) =>
      runDifferential(cluster, {
        seed,
        verdicts,
        onMismatch: console.log,
        onProgress: (done) =>
          console.error(`${done} of ${verdicts} verdicts after ${Math.round(process.uptime())} s`),
      }),
    );
    console.log(findings.summary());
    if (findings.mismatches > 0) throw new Error('the schedulers differ');
  });

await runAndExit('differential', () => program.parseAsync());
