import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, loadavg, machine, release, totalmem, type } from 'node:os';
import { findPrograms } from '@tender/host-os';
import { HAS_PROC } from '../measure/processes.js';

/** Fetches the programs, and describes the machine. Call it before the first run, so that the load is that of other work. */
export async function prepareMachine(
  signal: AbortSignal,
  ...peers: ('kube-scheduler' | 'kube-controller-manager')[]
) {
  const programs = await findPrograms(['etcd', 'kube-apiserver', ...peers, 'nats-server'], {
    progress: (line) => console.error(line),
    signal,
  });
  return {
    cores: availableParallelism(),
    processor: cpus()[0]?.model ?? 'unknown processor',
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${release()} ${machine()}`,
    node: process.version,
    kubernetes: execFileSync(programs['kube-apiserver'], ['--version'], { encoding: 'utf8' }).trim(),
    loadBefore: loadavg()[0] ?? 0,
  };
}

export type Machine = Awaited<ReturnType<typeof prepareMachine>>;

export function formatMachine(machine: Machine): string[] {
  const { cores, processor, memoryGiB, system, node, kubernetes, loadBefore } = machine;
  return [
    ...(HAS_PROC ? [] : ['CPU and memory were not measured: they are read from /proc, which needs Linux.']),
    `Hardware: ${cores} cores (${processor}) and ${memoryGiB} GiB, shared with etcd and the API server.`,
    `Software: ${system}, Node ${node}, ${kubernetes}. Load average before the run: ${loadBefore.toFixed(2)}.`,
  ];
}
