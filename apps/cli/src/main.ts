import { messageOf } from '@tender/kube';
import { UsageError } from '@tender/service';
import { Argument, Command, CommanderError } from 'commander';
import { addFlags, type Flags } from './flags.js';
import { addInvitationCommands } from './invite/commands.js';
import { OWN_NATS_SETTINGS } from './invite/own-nats.js';
import { lend } from './lend/lend.js';
import { LEND_SETTINGS } from './lend/settings.js';
import { addInspectCommands } from './inspect/commands.js';
import { addMesosCommands } from './mesos/commands.js';
import { MESOS_DEMO_SETTINGS } from './mesos/demo.js';
import { run } from './run.js';
import { SERVICE_SETTINGS, SERVICES } from './services.js';
import { actAsIfRunDirectly } from './under-npm.js';
import { up } from './up.js';

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

const program = new Command('tender').description('An offer-based Kubernetes scheduler').exitOverride();

addFlags(program.command('up'), { ...SERVICE_SETTINGS, ...OWN_NATS_SETTINGS, ...MESOS_DEMO_SETTINGS })
  .description('run every service: in a local sandbox, or for the cluster in --kubeconfig')
  .action((flags: Flags) => up(flags));

addFlags(program.command('run'), SERVICE_SETTINGS)
  .description('run one service in this process')
  .addArgument(new Argument('<service>').choices(SERVICES.map(({ name }) => name)))
  .action((name: string, flags: Flags) => run(name, flags));

addInvitationCommands(program);

addFlags(program.command('lend'), LEND_SETTINGS)
  .description('lend this host to the cluster that invited it, until interrupted')
  .action((flags: Flags) => lend(flags));
addInspectCommands(program);
addMesosCommands(program);

async function exitCode(): Promise<number> {
  try {
    actAsIfRunDirectly();
    await program.parseAsync();
    return 0;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode && EXIT_USAGE;
    console.error(`tender: ${messageOf(error)}`);
    return error instanceof UsageError ? EXIT_USAGE : EXIT_FAILURE;
  }
}

const code = await exitCode();
// Idle connections would keep the process alive. The empty write waits for a slow pipe to take the output.
process.stdout.write('', () => process.exit(code));
