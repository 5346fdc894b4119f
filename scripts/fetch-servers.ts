import { SANDBOX_PROGRAMS, type ProgramName } from '../libs/host-os/src/programs/catalog.js';
import { findPrograms } from '../libs/host-os/src/programs/find-programs.js';
import { MissingProgramsError } from '../libs/host-os/src/programs/missing-programs-error.js';
import { progress } from './progress.js';

/** Without these, only the few tests that use them fail. */
const OPTIONAL: readonly ProgramName[] = ['jaeger-all-in-one', 'docker-compose', 'prometheus'];

/** Vitest's global set-up: fetches the servers once, where progress shows and no test's clock runs. */
export async function setup(): Promise<void> {
  try {
    await findPrograms([...SANDBOX_PROGRAMS, ...OPTIONAL], { progress });
  } catch (error) {
    if (!(error instanceof MissingProgramsError)) throw error;
    progress(error.message);
    // End here, because Vitest would bury the message under a stack trace.
    if (error.missing.some(({ name }) => !OPTIONAL.includes(name))) process.exit(1);
  }
}
