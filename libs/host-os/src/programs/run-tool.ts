import { execFile, type ExecFileOptions } from 'node:child_process';
import { basename } from 'node:path';

const FINISH_WITHIN_MS = 20 * 60 * 1000;
const LINES_QUOTED = 4;

/** Runs a package tool quietly. If it fails, the error quotes its last words. */
export function runTool(
  path: string,
  args: readonly string[],
  options: Pick<ExecFileOptions, 'cwd' | 'env' | 'signal'>,
): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(
      path,
      args,
      { ...options, timeout: FINISH_WITHIN_MS, maxBuffer: Infinity },
      (error, stdout, stderr) => {
        if (!error) return resolve();
        const lines = (stderr.trim() || stdout.trim() || error.message)
          .split('\n')
          .map((line) => line.trim());
        reject(
          new Error(`${basename(path)} failed: ${lines.filter(Boolean).slice(-LINES_QUOTED).join(' ')}`),
        );
      },
    );
  });
}
