import { runAndExit } from '@tender/service';
import { createProgram } from './commands.js';
import { addExamples } from './help.js';
import { actAsIfRunDirectly } from './under-npm.js';

const program = createProgram(process.env.TENDER_AS_KUBECTL_PLUGIN === 'true' ? 'kubectl tender' : 'tender');
addExamples(program);

await runAndExit('tender', async () => {
  actAsIfRunDirectly();
  await program.parseAsync();
});
