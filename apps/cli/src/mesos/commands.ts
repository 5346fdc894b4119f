import type { Command } from 'commander';
import { addFlags, type Flags } from '../flags.js';
import { CLEAN_UP_SETTINGS, cleanUp, MESOS_EXECUTOR_SETTINGS, mesosExecutor } from './executor.js';
import { teardown, TEARDOWN_SETTINGS } from './teardown.js';

export function addMesosCommands(program: Command): void {
  const mesos = program.command('mesos').description('commands for running on Mesos');

  addFlags(mesos.command('executor'), MESOS_EXECUTOR_SETTINGS)
    .description('run pods as the tasks of a Mesos agent, which starts this command itself')
    .action((flags: Flags) => mesosExecutor(flags));

  addFlags(mesos.command('clean-up'), CLEAN_UP_SETTINGS)
    .description('on an agent, end the containers that a killed executor has left, and remove its files')
    .action((flags: Flags) => cleanUp(flags));
  addFlags(mesos.command('teardown'), TEARDOWN_SETTINGS)
    .description("end Tender's framework, and with it every pod on a Mesos agent")
    .action((flags: Flags) => teardown(flags));
}
