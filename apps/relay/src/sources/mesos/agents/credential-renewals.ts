import { hasEnded } from '@tender/kube-model';
import { LONG_AGO, msBetween, type Instant } from '@tender/time';
import type { Agent } from './agent.js';
import { isExecutorConnected } from './executor-reuse.js';

/** So a credential outlasts an outage of Tender or the master of nearly its whole life. */
export const RENEWALS_A_LIFETIME = 12;
/** A message can be lost, and an executor that is silent may be waiting for it. */
const RETRY_MS = 2000;
const MAX_RETRY_MS = 30_000;
/** A signature takes some milliseconds, and after a restart every agent is due. */
const MAX_A_SWEEP = 10;

/** When each agent's executor is sent a new NATS credential. No clock, no I/O. */
export class CredentialRenewals {
  private readonly sent = new WeakMap<Agent, { at: Instant; retryMs: number }>();

  constructor(private readonly lifetimeMs: number) {}

  /** The agents that are due, which then count as served. */
  takeDue(agents: Iterable<Agent>, now: Instant): Agent[] {
    const due = [...agents]
      .filter((agent) => this.isDue(agent, now))
      .sort((a, b) => msBetween(this.lastOf(b).at, this.lastOf(a).at) || 0)
      .slice(0, MAX_A_SWEEP);
    for (const agent of due) {
      const isRetry = this.sent.has(agent) && !isExecutorConnected(agent.host);
      const retryMs = isRetry ? Math.min(this.lastOf(agent).retryMs * 2, MAX_RETRY_MS) : RETRY_MS;
      this.sent.set(agent, { at: now, retryMs });
    }
    return due;
  }

  /** A task carries a credential too. */
  launched(agent: Agent, now: Instant): void {
    this.sent.set(agent, { at: now, retryMs: RETRY_MS });
  }

  private isDue(agent: Agent, now: Instant): boolean {
    if (agent.lost || !agent.executorId) return false;
    const { at, retryMs } = this.lastOf(agent);
    const interval = this.lifetimeMs / RENEWALS_A_LIFETIME;
    if (isExecutorConnected(agent.host)) return msBetween(at, now) >= interval;
    if (msBetween(at, now) < Math.min(retryMs, interval)) return false;
    // Without pods, a silent executor has yet to start, or will be shut down.
    return !agent.host.pods.values().every(hasEnded);
  }

  private lastOf(agent: Agent) {
    return this.sent.get(agent) ?? { at: LONG_AGO, retryMs: RETRY_MS };
  }
}
