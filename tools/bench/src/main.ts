import { runAndExit, stopSignal } from '@tender/service';
import { Command } from 'commander';
import { benchmark } from './benchmark.js';
import { POST_BINDINGS_COMMAND } from './contenders/ceiling.js';
import { postBindings } from './contenders/post-bindings.js';
import { compare } from './controllers/compare.js';
import type { Race } from './controllers/race.js';
import { formatRace } from './controllers/text.js';
import { endpointsRace } from './endpoints/race.js';
import { benchmarkLending } from './lending/benchmark.js';
import { LEND_HOSTS_COMMAND, lendHosts } from './lending/hosts.js';
import { formatLendingReport } from './lending/text.js';
import { namespacesRace } from './namespaces/race.js';
import {
  addEndpointsOptions,
  addLendingOptions,
  addNamespacesOptions,
  addOptions,
  checkLending,
  checkRoom,
  type EndpointsOptions,
  type LendingOptions,
  type NamespacesOptions,
  type Options,
  type RaceOptions,
} from './options.js';
import { saveTo } from './report/save.js';
import { formatReport } from './report/text.js';
import { addScaleCommands } from './scale/commands.js';
import { addStallsCommand } from './stalls/command.js';

const program = new Command('npm run bench --')
  .description('Measure Tender against kube-scheduler and against bare Binding posts')
  .usage('[command] [options]')
  .enablePositionalOptions()
  .exitOverride();

addOptions(program).action(async (options: Options) => {
  checkRoom(program, options);
  const report = await benchmark(options, stopSignal(), saveTo(options.json));
  await publish(formatReport(report), report, options.json);
  if (!report.results.every(({ verdicts }) => verdicts.placementsSound)) throw new Error('a check failed');
});

addScaleCommands(program);
addStallsCommand(program);

addLendingOptions(program.command('lending'))
  .description('measure the relay with many lent hosts')
  .action(async (options: LendingOptions, command: Command) => {
    checkLending(command, options);
    const report = await benchmarkLending(options, stopSignal());
    await publish(formatLendingReport(report), report, options.json);
    if (!report.sound) throw new Error('a check failed');
  });

addEndpointsOptions(program.command('endpoints'))
  .description('measure the time from pod Ready to published against kube-controller-manager')
  .action((options: EndpointsOptions) => runRace(endpointsRace(options), options));

addNamespacesOptions(program.command('namespaces'))
  .description('measure the deletion of namespaces against kube-controller-manager')
  .action((options: NamespacesOptions) => runRace(namespacesRace(options), options));

program.command(`${POST_BINDINGS_COMMAND} <kubeconfig>`, { hidden: true }).action(postBindings);
program.command(`${LEND_HOSTS_COMMAND} <data-dir> <kubeconfig> <count>`, { hidden: true }).action(lendHosts);

async function runRace(race: Race, options: RaceOptions): Promise<void> {
  const report = await compare(race, options, stopSignal());
  await publish(formatRace(report), report, options.json);
}

async function publish(text: string, report: object, jsonFile: string | undefined): Promise<void> {
  console.log(`\n${text}`);
  await saveTo(jsonFile)(report);
}

await runAndExit('bench', () => program.parseAsync());
