import type {
  V1Container,
  V1ContainerState,
  V1ContainerStatus,
  V1Pod,
  V1PodCondition,
  V1PodStatus,
} from '@kubernetes/client-node';

/** How long a pod that can finish, such as a Job's, runs. */
export const RUN_TIME_MS = 10_000;

const EXIT_ON_SIGTERM = 143;

export type PodStep =
  | { readonly kind: 'report'; readonly status: V1PodStatus }
  | { readonly kind: 'wait'; readonly ms: number }
  | { readonly kind: 'delete' }
  | { readonly kind: 'none' };

export interface PodAddresses {
  readonly hostIP: string;
  readonly podIP: string;
}

/** What a kubelet would do next. It reads only the pod, so a restart carries on where the last left off. */
export function nextStep(pod: V1Pod, addresses: PodAddresses, now: Date): PodStep {
  const { phase, startTime } = pod.status ?? {};
  const canFinish = pod.spec?.restartPolicy !== 'Always';
  const deleted = pod.metadata?.deletionTimestamp !== undefined;

  if (phase === 'Succeeded' || phase === 'Failed') {
    // With no grace left, only finalizers keep the pod, and those belong to others.
    return { kind: deleted && pod.metadata?.deletionGracePeriodSeconds !== 0 ? 'delete' : 'none' };
  }
  // A Job must not count an interrupted pod as done.
  if (deleted) return { kind: 'report', status: endedStatus(pod, canFinish ? EXIT_ON_SIGTERM : 0, now) };

  const running = runningStatus(pod, addresses, now);
  if (phase !== 'Running' || !startTime || running.conditions?.length)
    return { kind: 'report', status: running };
  if (!canFinish) return { kind: 'none' };

  const ms = new Date(startTime).getTime() + RUN_TIME_MS - now.getTime();
  return ms > 0 ? { kind: 'wait', ms } : { kind: 'report', status: endedStatus(pod, 0, now) };
}

function runningStatus(pod: V1Pod, { hostIP, podIP }: PodAddresses, now: Date): V1PodStatus {
  const startedAt = pod.status?.startTime ?? now;
  const running = { running: { startedAt } };
  const initialized = terminated(0, startedAt, startedAt);
  const gatesPass = (pod.spec?.readinessGates ?? []).every(
    (gate) => conditionOf(pod, gate.conditionType) === 'True',
  );
  const wanted = {
    PodReadyToStartContainers: 'True',
    Initialized: 'True',
    ContainersReady: 'True',
    Ready: gatesPass ? 'True' : 'False',
  };
  return {
    phase: 'Running',
    startTime: startedAt,
    hostIP,
    podIP: pod.spec?.hostNetwork ? hostIP : podIP,
    conditions: changedConditions(pod, wanted, now),
    initContainerStatuses: pod.spec?.initContainers?.map((container) => ({
      ...containerStatus(container, isSidecar(container) ? running : initialized),
      ready: true,
    })),
    containerStatuses: pod.spec?.containers.map((container) => containerStatus(container, running)),
  };
}

function endedStatus(pod: V1Pod, exitCode: number, now: Date): V1PodStatus {
  const startedAt = pod.status?.startTime ?? now;
  const ended = terminated(exitCode, startedAt, now);
  const wanted = { PodReadyToStartContainers: 'False', ContainersReady: 'False', Ready: 'False' };
  return {
    phase: exitCode === 0 ? 'Succeeded' : 'Failed',
    conditions: changedConditions(pod, wanted, now),
    initContainerStatuses: pod.spec?.initContainers?.map((container) =>
      containerStatus(container, terminated(0, startedAt, isSidecar(container) ? now : startedAt)),
    ),
    containerStatuses: pod.spec?.containers.map((container) => containerStatus(container, ended)),
  };
}

/** The API server merges conditions by type, so those left out, ours or not, stay as they are. */
function changedConditions(pod: V1Pod, wanted: Record<string, string>, now: Date): V1PodCondition[] {
  return Object.entries(wanted)
    .filter(([type, status]) => conditionOf(pod, type) !== status)
    .map(([type, status]) => ({ type, status, lastTransitionTime: now }));
}

function conditionOf(pod: V1Pod, type: string): string | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type)?.status;
}

function containerStatus({ name, image = '' }: V1Container, state: V1ContainerState): V1ContainerStatus {
  const running = state.running !== undefined;
  return { name, image, imageID: '', restartCount: 0, ready: running, started: running, state };
}

function terminated(exitCode: number, startedAt: Date, finishedAt: Date): V1ContainerState {
  return { terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt, finishedAt } };
}

function isSidecar(container: V1Container): boolean {
  return container.restartPolicy === 'Always';
}
