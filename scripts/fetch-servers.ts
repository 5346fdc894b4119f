import { SANDBOX_PROGRAMS } from '../libs/sandbox/src/programs/catalog.js';
import { findPrograms } from '../libs/sandbox/src/programs/find-programs.js';
import { progress } from './progress.js';

/** Vitest's global set-up: fetches the servers once, where progress shows and no test's clock runs. */
export async function setup(): Promise<void> {
  await findPrograms([...SANDBOX_PROGRAMS, 'jaeger-all-in-one'], { progress });
}
