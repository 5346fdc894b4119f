import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from '../servers/server-process.js';
import type { Servers } from '../servers/servers.js';

/** Effectively no client-side rate limit. With the default of 50, a benchmark would measure only that limit. */
const NO_LIMIT = 1_000_000;

/** Fetches kube-scheduler and writes its configuration, with `settings` added. It starts nothing. */
export async function kubeSchedulerCommand(
  servers: Servers,
  kubeconfig: string,
  settings: object = {},
): Promise<Command> {
  const programs = await servers.programs(['kube-scheduler']);
  const configFile = join(servers.dataDir, 'kube-scheduler.json');
  const config = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig, qps: NO_LIMIT, burst: NO_LIMIT },
    leaderElection: { leaderElect: false },
    ...settings,
  };
  await writeFile(configFile, JSON.stringify(config));
  return { program: programs['kube-scheduler'], args: [`--config=${configFile}`, '--secure-port=0'] };
}
