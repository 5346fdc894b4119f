import { execFile } from 'node:child_process';
import { basename } from 'node:path';

const FINISH_WITHIN_MS = 30_000;
const MAX_OUTPUT_BYTES = 64 * 2 ** 20;

/** Returns the program's stdout. If it fails, the error quotes its stderr. */
export function runProgram(
  path: string,
  args: readonly string[],
  timeout = FINISH_WITHIN_MS,
): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(
      path,
      args,
      { timeout, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout, stderr) => {
        if (error) reject(new Error(`${basename(path)} failed: ${stderr.trim() || error.message}`));
        else resolve(stdout);
      },
    );
  });
}
