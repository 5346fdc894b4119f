import { WorkQueue } from '@tender/async';
import { refOf } from '@tender/contracts';
import { hasCode, ignoring, messageOf, podPath, type EventRecorder } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import type { HostCache } from '../hosts/host-cache.js';
import type { Host } from '../hosts/host.js';
import type { RelayContext } from '../settings.js';
import { actionFor, type PodAction } from './pod-action.js';

const WRITERS = 16;

interface WriteState {
  /** The version that a write has replaced. Until the watch shows the next, there is nothing to compare with. */
  replaced?: string;
  /** A status that changed nothing at this version, or that the API server would not take. */
  ineffective?: string;
  warning?: string;
}

/** Carries out each pod's `PodAction`: its status, its events, and the last step of its deletion. */
export class PodWriter {
  private readonly queue: WorkQueue<string>;
  private readonly state = new Map<string, WriteState>();

  constructor(
    private readonly context: RelayContext,
    private readonly cache: HostCache,
    private readonly events: EventRecorder,
    private readonly problemOf: (uid: string) => string | undefined,
    private readonly signal: AbortSignal,
    private readonly confirmLead: () => Promise<void>,
  ) {
    this.queue = new WorkQueue({
      concurrency: WRITERS,
      signal,
      work: (uid) => this.write(uid),
      onError: (error, uid) =>
        context.log.warn({ uid }, `could not update a pod of a lent host: ${messageOf(error)}`),
    });
  }

  reconcile(host: Host): void {
    for (const [uid, pod] of host.pods) {
      const { status, finishDeletion, failsPod, warning } = actionFor(
        pod,
        host,
        this.problemOf(uid),
        Date.now(),
      );
      if (warning && !failsPod) this.warn(pod, warning);
      if (status || finishDeletion) this.queue.add(uid);
    }
  }

  forget(uid: string): void {
    this.state.delete(uid);
  }

  private async write(uid: string): Promise<void> {
    const host = this.cache.hostOfPod(uid);
    const pod = host?.pods.get(uid);
    if (!host || !pod) return;
    const state = this.stateOf(uid);
    if (state.replaced === pod.metadata.resourceVersion) return;
    const { status, finishDeletion, failsPod, warning } = actionFor(
      pod,
      host,
      this.problemOf(uid),
      Date.now(),
    );
    if (failsPod) {
      // A relay that has been replaced, and does not know it yet, sees its successor's pods without their tasks.
      await this.confirmLead();
      if (warning) this.warn(pod, warning);
    }
    if (status) await this.writeStatus(pod, status, state);
    if (!finishDeletion) return;
    const options = { gracePeriodSeconds: 0, preconditions: { uid } };
    await this.context.kube
      .delete(podPath(pod.metadata), options, { signal: this.signal })
      .catch(ignoring(404, 409));
    state.replaced = pod.metadata.resourceVersion;
  }

  private async writeStatus(
    pod: Pod,
    status: NonNullable<PodAction['status']>,
    state: WriteState,
  ): Promise<void> {
    const { uid, resourceVersion } = pod.metadata;
    const attempt = `${resourceVersion} ${JSON.stringify(status)}`;
    if (state.ineffective === attempt) return;
    // In a merge patch, only a null removes a field.
    const { hostIP = null, hostIPs = null, podIP = null, podIPs = null } = status;
    const always = { reason: null, message: null, hostIP, hostIPs, podIP, podIPs };
    const patch = (fields: object) =>
      this.context.kube
        .patch<Pod>(
          `${podPath(pod.metadata)}/status`,
          'merge',
          { metadata: { uid, resourceVersion }, status: { ...always, ...fields } },
          { signal: this.signal },
        )
        .catch(ignoring(404, 409));
    const written = await patch(status).catch((error: unknown) => {
      if (!hasCode(error, 400, 422)) throw error;
      // Whatever is wrong with the details, the phase must get through: it frees the room.
      this.warn(pod, {
        reason: 'InvalidStatus',
        message: `The host's status for the pod was refused: ${error.message}`,
      });
      const { phase, reason, message, conditions } = status;
      return patch({ phase, reason, message, conditions });
    });
    if (written?.metadata.resourceVersion === resourceVersion) state.ineffective = attempt;
    else state.replaced = resourceVersion;
  }

  private warn(pod: Pod, { reason, message }: NonNullable<PodAction['warning']>): void {
    const state = this.stateOf(pod.metadata.uid);
    if (state.warning === reason + message) return;
    state.warning = reason + message;
    this.events.record({ pod: refOf(pod), type: 'Warning', reason, action: 'Running', note: message });
  }

  private stateOf(uid: string): WriteState {
    const state = this.state.get(uid) ?? {};
    this.state.set(uid, state);
    return state;
  }
}
