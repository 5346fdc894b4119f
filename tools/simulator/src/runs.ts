import { PLANTS, type PlantName } from './plants.js';
import type { Simulator } from './simulator.js';

type Print = (line: string) => void;

interface Seeds {
  readonly first: number;
  readonly last: number;
}

interface Batch extends Seeds {
  readonly plant?: PlantName;
  readonly keepGoing?: boolean;
  readonly traced?: boolean;
}

/** Runs the seeds in order, and prints each failure with the way to replay it. */
export async function runSeeds(simulator: Simulator, batch: Batch, print: Print) {
  const { plant, keepGoing, traced } = batch;
  const result = { ran: 0, failed: 0, totals: new Map<string, number>(), last: '' };
  const add = (what: string, count: number) =>
    result.totals.set(what, (result.totals.get(what) ?? 0) + count);
  for (let seed = batch.first; seed <= batch.last && (keepGoing || result.failed === 0); seed++) {
    const sim = await simulator.run(seed, plant ? PLANTS[plant]() : {}, traced ? print : undefined);
    result.ran++;
    for (const [what, count] of sim.counts) add(what, count);
    add('steps', sim.steps);
    add('simulated seconds', Math.round(sim.now / 1000));
    result.last = `Seed ${seed} ended after ${sim.steps} steps, with the fingerprint ${sim.fingerprint.toString(16)}.`;
    if (!sim.failure) continue;
    result.failed++;
    print(
      `Seed ${seed} failed the check "${sim.failure.check}" at ${sim.now / 1000} s: ${sim.failure.detail}`,
    );
    print(`  Replay it: npm run simulate -- --seed ${seed}${plant ? ` --plant ${plant}` : ''}`);
  }
  return result;
}

/** True if each planted bug fails a seed. That proves something only of seeds that pass without it. */
export async function catchPlants(simulator: Simulator, seeds: Seeds, print: Print): Promise<boolean> {
  let caughtAll = true;
  for (const plant of Object.keys(PLANTS) as PlantName[]) {
    print(`Planted ${plant}:`);
    const { failed } = await runSeeds(simulator, { ...seeds, plant }, (line) => print(`  ${line}`));
    if (failed === 0) print('  No seed caught it.');
    caughtAll &&= failed > 0;
  }
  return caughtAll;
}
