import { runAndExit } from '@tender/service';
import { Argument, Command } from 'commander';
import { addCredentialsCommand } from './credentials/command.js';
import { addFlags, type Flags } from './flags.js';
import { addInvitationCommands } from './invite/commands.js';
import { OWN_NATS_SETTINGS } from './invite/own-nats.js';
import { lend } from './lend/lend.js';
import { LEND_SETTINGS } from './lend/settings.js';
import { addInspectCommands } from './inspect/commands.js';
import { addMesosCommands } from './mesos/commands.js';
import { MESOS_DEMO_SETTINGS } from './mesos/demo.js';
import { run } from './run.js';
import { ALL_SERVICES, SERVICE_SETTINGS } from './services.js';
import { actAsIfRunDirectly } from './under-npm.js';
import { up } from './up.js';

const program = new Command('tender').description('An offer-based Kubernetes scheduler').exitOverride();

addFlags(program.command('up'), { ...SERVICE_SETTINGS, ...OWN_NATS_SETTINGS, ...MESOS_DEMO_SETTINGS })
  .description('run every service: in a local sandbox, or for the cluster in --kubeconfig')
  .action((flags: Flags) => up(flags));

addFlags(program.command('run'), SERVICE_SETTINGS)
  .description('run one service in this process')
  .addArgument(new Argument('<service>').choices(ALL_SERVICES.map(({ name }) => name)))
  .action((name: string, flags: Flags) => run(name, flags));

addInvitationCommands(program);
addCredentialsCommand(program);

addFlags(program.command('lend'), LEND_SETTINGS)
  .description('lend this host to the cluster that invited it, until interrupted')
  .action((flags: Flags) => lend(flags));
addInspectCommands(program);
addMesosCommands(program);

await runAndExit('tender', async () => {
  actAsIfRunDirectly();
  await program.parseAsync();
});
