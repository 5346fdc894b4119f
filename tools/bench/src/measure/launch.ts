import { join } from 'node:path';
import { processOf, type Cluster } from '../cluster.js';
import type { Contender } from '../contenders/contender.js';
import { whenLogged } from './ready-line.js';

/** Starts the contender, and returns at its ready line or at the first of the other signs of work. */
export async function launch(cluster: Cluster, contender: Contender, signs: () => Promise<number>[]) {
  const { servers, signal } = cluster;
  const { name, readyLine, companions = [] } = contender;
  const command = await contender.prepare(cluster);
  const launchedAt = performance.now();
  await servers.start({ name, ...command });
  const logFile = join(servers.folder('logs'), `${name}.log`);
  const startedAt = await Promise.race([
    ...signs(),
    ...(readyLine ? [whenLogged(logFile, readyLine, signal)] : []),
  ]);
  const processes = processOf(cluster, name, ...companions);
  return { processes, startedAt, startUpSeconds: (startedAt - launchedAt) / 1000 };
}
