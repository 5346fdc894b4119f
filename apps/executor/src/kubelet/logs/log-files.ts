import { existsSync, globSync, linkSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { LogOptions, TaskStatus } from '@tender/contracts';
import { statusesOf } from '../pods/status.js';

/** The kubelet removes a stopped pod's logs. Hard links keep them, including what is written later. */
export function keepLogs(from: string, to: string): void {
  for (const name of globSync('*/*.log', { cwd: from })) {
    const draft = join(to, `${name}.new`);
    mkdirSync(dirname(draft), { recursive: true });
    try {
      linkSync(join(from, name), draft);
      renameSync(draft, join(to, name));
    } catch (error) {
      if (existsSync(join(from, name))) throw error;
    } finally {
      // rename(2) does nothing if both names are links to the same file.
      rmSync(draft, { force: true });
    }
  }
}

/** Which run of the container the options ask for, counted from 0. Throws in the kubelet's words if there is none. */
export function chooseRun(status: TaskStatus | undefined, { container, previous }: LogOptions): number {
  const found = statusesOf(status).find(({ name }) => name === container);
  if (!found) throw new Error(`container "${container}" is not available`);
  const { state, lastState, restartCount } = found;
  if (previous && !lastState?.terminated)
    throw new Error(`previous terminated container "${container}" not found`);
  if (!state.waiting) return previous ? Math.max(0, restartCount - 1) : restartCount;
  if (lastState?.terminated) return restartCount;
  throw new Error(`container "${container}" is waiting to start: ${state.waiting.reason ?? 'no logs yet'}`);
}

export function isStillRunning(status: TaskStatus | undefined, container: string, run: number): boolean {
  return statusesOf(status).some(
    (it) => it.name === container && it.restartCount === run && it.state.running,
  );
}
