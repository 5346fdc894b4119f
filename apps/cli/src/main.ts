import { runAndExit } from '@tender/service';
import { CommanderError } from 'commander';
import { createProgram } from './commands.js';
import { addExamples } from './help.js';
import { tendLeftovers } from './lend/overdue.js';
import { actAsIfRunDirectly } from './under-npm.js';

const program = createProgram(process.env.TENDER_AS_KUBECTL_PLUGIN === 'true' ? 'kubectl tender' : 'tender');
addExamples(program);

await runAndExit('tender', async () => {
  actAsIfRunDirectly();
  await program.parseAsync().catch(async (error: unknown) => {
    // An unknown flag fails before the command runs.
    if (error instanceof CommanderError && error.exitCode && program.args[0] === 'lend')
      await tendLeftovers();
    throw error;
  });
});
