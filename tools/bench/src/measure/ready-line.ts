import { readFileSync, watch } from 'node:fs';

/** Gives the moment at which the line appears in the log. It stays pending if the signal aborts first. */
export function whenLogged(logFile: string, line: string, signal: AbortSignal): Promise<number> {
  return new Promise((resolve, reject) => {
    // Polling would start the clock late, in the contender's favour.
    const watcher = watch(logFile, { signal }, check).on('error', reject);
    check();

    function check(): void {
      const now = performance.now();
      if (!readFileSync(logFile, 'utf8').split('\n').includes(line)) return;
      watcher.close();
      resolve(now);
    }
  });
}
