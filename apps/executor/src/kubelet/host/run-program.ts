import { execFile } from 'node:child_process';
import { basename } from 'node:path';

const FINISH_WITHIN_MS = 30_000;

/** Returns the program's stdout. If it fails, the error quotes its stderr. */
export function runProgram(
  path: string,
  args: readonly string[],
  timeout = FINISH_WITHIN_MS,
): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(path, args, { timeout, killSignal: 'SIGKILL', maxBuffer: Infinity }, (error, stdout, stderr) => {
      if (error) reject(new Error(`${basename(path)} failed: ${stderr.trim() || error.message}`));
      else resolve(stdout);
    });
  });
}
