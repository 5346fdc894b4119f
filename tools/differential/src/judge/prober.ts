import { pod, volumeClaim, type TestCluster } from '@tender/harness';
import { podPath, Reflector } from '@tender/kube';
import { conditionOf, type Pod } from '@tender/kube-model';
import { pino } from 'pino';
import { EPHEMERAL, type Probe } from '../random/pods.js';
import { FROZEN } from './freeze.js';

/** It only bounds a failure. The first answer includes the scheduler's start. */
const ANSWER_WITHIN_MS = 60_000;

export interface Answer {
  readonly verdict: 'bound' | 'waits' | 'error';
  /** kube-scheduler does not name it when it stops at the volumes. */
  readonly node?: string;
  readonly message: string;
}

/** Asks one scheduler about pods, one at a time, so that no probe holds room while another is judged. */
export class Prober {
  private readonly listeners = new Map<string, (answer: Answer) => void>();

  constructor(
    private readonly cluster: TestCluster,
    private readonly schedulerName: string,
    signal: AbortSignal,
  ) {
    new Reflector<Pod>(cluster.kube, {
      path: '/api/v1/pods',
      query: { fieldSelector: `spec.schedulerName=${schedulerName}` },
      log: pino({ level: 'silent' }),
      signal,
      upsert: (seen) => {
        const answer = answerIn(seen);
        if (answer) this.listeners.get(seen.metadata.name)?.(answer);
      },
      remove: () => undefined,
    });
  }

  podName({ name }: Probe): string {
    return `${this.schedulerName}-${name}`;
  }

  /** An ephemeral claim names its pod's UID, so that pod is made early, behind a gate. */
  async prepare(probe: Probe): Promise<void> {
    if (!probe.ephemeralClaim) return;
    const { name, uid } = (await this.create(probe, [{ name: 'example.com/turn' }])).metadata;
    const claim = volumeClaim(`${name}-${EPHEMERAL.name}`, { storageClassName: 'zonal' });
    const owner = { apiVersion: 'v1', kind: 'Pod', name, uid, controller: true };
    const ownerReferences = probe.ephemeralClaim === 'own' ? [owner] : [];
    await this.cluster.create({ ...claim, metadata: { ...claim.metadata, ownerReferences } });
  }

  /** The first answer. The pod is then deleted, which a scheduler sees before the next pod: they share a watch. */
  async ask(probe: Probe): Promise<Answer> {
    const name = this.podName(probe);
    const target = { path: podPath({ namespace: probe.options.namespace ?? 'default', name }) };
    const { promise, resolve } = Promise.withResolvers<Answer>();
    this.listeners.set(name, resolve);
    const timer = setTimeout(resolve, ANSWER_WITHIN_MS, { verdict: 'error', message: 'no answer came' });
    try {
      if (probe.ephemeralClaim) await this.cluster.patch(target, { spec: { schedulingGates: null } });
      else await this.create(probe);
      const answer = await promise;
      await this.cluster.delete(target);
      return answer;
    } finally {
      clearTimeout(timer);
      this.listeners.delete(name);
    }
  }

  private create(probe: Probe, schedulingGates?: { name: string }[]): Promise<Pod> {
    const made = pod(this.podName(probe), {
      ...probe.options,
      schedulerName: this.schedulerName,
      schedulingGates,
    });
    return this.cluster.kube.create(`/api/v1/namespaces/${made.metadata.namespace}/pods`, made);
  }
}

function answerIn(seen: Pod): Answer | undefined {
  const { reason, message = '' } = conditionOf(seen, 'PodScheduled') ?? {};
  if (reason === undefined || reason === 'SchedulingGated') return undefined;
  if (message.includes(FROZEN) || message.startsWith('The pod had room on'))
    return {
      verdict: 'bound',
      node: /(?:Binding to|volumes for|had room on) (\w+)/.exec(message)?.[1],
      message,
    };
  return { verdict: /^0\/\d+ nodes are available/.test(message) ? 'waits' : 'error', message };
}
