// Simulated kubelets: they write the statuses that real ones would, and run nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { podPath } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import type { Cluster } from '../cluster.js';
import { nodeName, NODES_PATH } from '../objects.js';
import { imagesOfNode } from '../real-objects.js';

const JOB_RUNS_MS = 2000;
/** A kubelet reports every 5 min, and sooner when something has changed. */
const NODE_REPORTS_EVERY_MS = 100_000;

/** The pod becomes Ready, and then succeeds if it is a Job's. */
export async function runPod({ kube }: Cluster, { metadata, spec }: Pod, signal: AbortSignal): Promise<void> {
  const report = (phase: string, ready: string) => {
    const status = { phase, conditions: [{ type: 'Ready', status: ready }] };
    return kube.patch(`${podPath(metadata)}/status`, 'strategic', { status }, { signal, metadataOnly: true });
  };
  await report('Running', 'True');
  if (spec.restartPolicy !== 'Never') return;
  await sleep(JOB_RUNS_MS, undefined, { signal });
  await report('Succeeded', 'False');
}

/** Nodes report in turn, each time with a newly pulled image, until the signal aborts. */
export async function reportNodes({ kube }: Cluster, nodes: number, signal: AbortSignal): Promise<never> {
  const startedAt = performance.now();
  for (let count = 0; ; count++) {
    await sleep(
      Math.max(startedAt + (count * NODE_REPORTS_EVERY_MS) / nodes - performance.now(), 0),
      undefined,
      { signal },
    );
    const index = count % nodes;
    const status = {
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }],
      images: imagesOfNode(index, 1 + Math.floor(count / nodes)),
    };
    await kube.patch(
      `${NODES_PATH}/${nodeName(index)}/status`,
      'merge',
      { status },
      { signal, metadataOnly: true },
    );
  }
}
