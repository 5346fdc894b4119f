import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, loadavg, machine, release, totalmem, type } from 'node:os';

/** Call it before the first run, so that the load is that of other work. */
export function describeMachine(kubeApiServer: string) {
  return {
    cores: availableParallelism(),
    processor: cpus()[0]?.model ?? 'unknown processor',
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${release()} ${machine()}`,
    node: process.version,
    kubernetes: execFileSync(kubeApiServer, ['--version'], { encoding: 'utf8' }).trim(),
    loadBefore: loadavg()[0] ?? 0,
  };
}

export type Machine = ReturnType<typeof describeMachine>;
