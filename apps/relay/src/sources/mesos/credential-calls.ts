import type { Invitation, MesosRenewal, MesosTaskData } from '@tender/contracts';
import { admitHost, readIssuer, type NatsIssuer } from '@tender/credentials';
import { messageOf } from '@tender/kube';
import type { SchedulerCall } from '@tender/mesos';
import { UsageError } from '@tender/service';
import type { Acceptance, Agent } from './agents/agent.js';
import { RENEWALS_A_LIFETIME } from './agents/credential-renewals.js';
import { POD_OVERHEAD, termsOf } from './agents/executor-info.js';
import type { MesosSettings } from './settings.js';

export function issuerOf({ natsIssuerFile }: MesosSettings): NatsIssuer {
  if (!natsIssuerFile)
    throw new UsageError(
      '--mesos-master with --nats-url needs --nats-issuer-file, to let executors onto that NATS',
    );
  try {
    return readIssuer(natsIssuerFile);
  } catch (error) {
    throw new UsageError(`cannot read --nats-issuer-file: ${messageOf(error)}`);
  }
}

/** Makes the calls that carry a NATS credential for an agent's own subjects. */
export class CredentialCalls {
  private readonly invitations = new WeakMap<Agent, Invitation>();

  constructor(private readonly settings: MesosSettings) {}

  async accept({ agent, offers, executor, tasks }: Acceptance): Promise<SchedulerCall> {
    const invitation = await this.invitationOf(agent);
    const terms = termsOf(this.settings);
    const task_infos = tasks.map(({ launch, resources }) => {
      const data: MesosTaskData = { format: 2, launch, invitation, terms, overhead: POD_OVERHEAD };
      return {
        name: `${launch.name}.${launch.namespace}`,
        task_id: { value: launch.id },
        agent_id: { value: agent.id },
        resources,
        executor,
        data: encode(data),
      };
    });
    const accept = {
      offer_ids: offers.map(({ id }) => id),
      operations: [{ type: 'LAUNCH' as const, launch: { task_infos } }],
      // More pods may be waiting for what is left over.
      filters: { refuse_seconds: 0 },
    };
    return { type: 'ACCEPT', accept };
  }

  async renewal(agent: Agent): Promise<SchedulerCall> {
    const ids = { agent_id: { value: agent.id }, executor_id: { value: agent.executorId ?? '' } };
    const renewal: MesosRenewal = { format: 1, invitation: await this.invitationOf(agent) };
    return { type: 'MESSAGE', message: { ...ids, data: encode(renewal) } };
  }

  /** The latest is used again while it is new, to save a signature for each call. */
  private async invitationOf(agent: Agent): Promise<Invitation> {
    const { schedulerName, mesosCredentialLifetime: lifetimeMs } = this.settings;
    const until = Date.now() + lifetimeMs;
    const latest = this.invitations.get(agent);
    if (latest && until - Date.parse(latest.expiresAt) < lifetimeMs / RENEWALS_A_LIFETIME / 2) return latest;
    const host = { schedulerName, node: agent.host.node };
    const expires = Math.ceil(until / 1000);
    const { nats } = await admitHost(issuerOf(this.settings), host, expires);
    const invitation = {
      format: 1 as const,
      ...host,
      expiresAt: new Date(expires * 1000).toISOString(),
      nats,
    };
    this.invitations.set(agent, invitation);
    return invitation;
  }
}

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64');
