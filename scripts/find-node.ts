// For bin/tender on an older Node: prints the path of a suitable one, which it fetches if need be.
import { findPrograms } from '../libs/host-os/src/programs/find-programs.js';
import { progress } from './progress.js';

try {
  process.stdout.write((await findPrograms(['node'], { progress })).node);
} catch (error) {
  progress((error as Error).message);
  process.exitCode = 1;
}
