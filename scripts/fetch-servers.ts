import { SANDBOX_PROGRAMS } from '../libs/sandbox/src/programs/catalog.js';
import { findPrograms } from '../libs/sandbox/src/programs/find-programs.js';
import { MissingProgramsError } from '../libs/sandbox/src/programs/missing-programs-error.js';
import { progress } from './progress.js';

/** Vitest's global set-up: fetches the servers once, where progress shows and no test's clock runs. */
export async function setup(): Promise<void> {
  try {
    await findPrograms([...SANDBOX_PROGRAMS, 'jaeger-all-in-one'], { progress });
  } catch (error) {
    if (!(error instanceof MissingProgramsError)) throw error;
    progress(error.message);
    // Without Jaeger alone, only the few tests that read traces fail. Otherwise end here: Vitest would
    // bury the message under a stack trace.
    if (error.missing.some(({ name }) => name !== 'jaeger-all-in-one')) process.exit(1);
  }
}
