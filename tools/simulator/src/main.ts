import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { PLANTS, type PlantName } from './plants.js';
import { Simulator } from './simulator.js';

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

interface Options {
  readonly seeds: number;
  readonly from: number;
  readonly seed?: number;
  readonly plant?: PlantName;
  readonly keepGoing?: boolean;
}

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text))
    throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
  return Number(text);
}

const program = new Command('npm run simulate --')
  .description('Run the services on a virtual clock under random faults, and check the invariants')
  .option('--seeds <count>', 'how many seeds to run', positive, 300)
  .option('--from <seed>', 'the first of them', positive, 1)
  .addOption(
    new Option('--seed <seed>', 'run this one seed, and print its trace')
      .argParser(positive)
      .conflicts(['seeds', 'from']),
  )
  .addOption(
    new Option('--plant <bug>', 'plant a bug, which should make a seed fail').choices(Object.keys(PLANTS)),
  )
  .option('--keep-going', 'do not stop at the first seed that fails')
  .exitOverride();

/** True if every seed passed. */
async function simulate({ seeds, from, seed: replay, plant, keepGoing }: Options): Promise<boolean> {
  const simulator = new Simulator();
  const [first, last] = replay ? [replay, replay] : [from, from + seeds - 1];
  const totals = new Map<string, number>();
  const add = (what: string, count: number) => totals.set(what, (totals.get(what) ?? 0) + count);
  const started = process.cpuUsage();
  let [ran, failed, ending] = [0, 0, ''];
  for (let seed = first; seed <= last && (keepGoing || failed === 0); seed++, ran++) {
    const sim = await simulator.run(seed, plant ? PLANTS[plant]() : {}, replay ? console.log : undefined);
    for (const [what, count] of sim.counts) add(what, count);
    add('steps', sim.steps);
    add('simulated seconds', Math.round(sim.now / 1000));
    ending = `Seed ${seed} ended after ${sim.steps} steps, with the fingerprint ${sim.fingerprint.toString(16)}.`;
    if (!sim.failure) continue;
    failed++;
    console.log(
      `Seed ${seed} failed the check "${sim.failure.check}" at ${sim.now / 1000} s: ${sim.failure.detail}`,
    );
    console.log(`  Replay it: npm run simulate -- --seed ${seed}${plant ? ` --plant ${plant}` : ''}`);
  }
  for (const what of [...totals.keys()].sort())
    console.log(`${String(totals.get(what)).padStart(10)}  ${what}`);
  console.log(`${ending}\n${ran - failed} of ${ran} seeds passed.`);
  const { user, system } = process.cpuUsage(started);
  // Standard output depends on the seeds alone.
  console.error(`${Math.round((user + system) / 1000 / ran)} ms of CPU a seed`);
  return failed === 0;
}

try {
  process.exitCode = (await simulate(program.parse().opts<Options>())) ? 0 : EXIT_FAILURE;
} catch (error) {
  // Commander has printed its own message.
  if (!(error instanceof CommanderError)) console.error(error);
  process.exitCode = error instanceof CommanderError ? error.exitCode && EXIT_USAGE : EXIT_FAILURE;
}
