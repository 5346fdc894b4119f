import type { Invitation, MesosTaskData } from '@tender/contracts';
import { admitHost, readIssuer, type NatsIssuer } from '@tender/credentials';
import { messageOf } from '@tender/kube';
import type { SchedulerCall } from '@tender/mesos';
import { UsageError } from '@tender/service';
import type { Acceptance, Agent } from './agents/agent.js';
import { termsOf } from './agents/executor-info.js';
import { AGENTS_INVITED_UNTIL } from './framework.js';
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

/** Makes ACCEPT calls. Every task carries a credential for its agent's own subjects. */
export class AcceptCalls {
  private readonly invitations = new WeakMap<Agent, Invitation>();

  constructor(private readonly settings: MesosSettings) {}

  async make({ agent, offers, executor, tasks }: Acceptance): Promise<SchedulerCall> {
    const invitation = this.invitations.get(agent) ?? (await this.invite(agent));
    const task_infos = tasks.map(({ launch, resources }) => {
      const data: MesosTaskData = { format: 1, launch, invitation, terms: termsOf(this.settings) };
      return {
        name: `${launch.name}.${launch.namespace}`,
        task_id: { value: launch.id },
        agent_id: { value: agent.id },
        resources,
        executor,
        data: Buffer.from(JSON.stringify(data)).toString('base64'),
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

  private async invite(agent: Agent): Promise<Invitation> {
    const host = { schedulerName: this.settings.schedulerName, node: agent.host.node };
    const { nats } = await admitHost(issuerOf(this.settings), host, Date.parse(AGENTS_INVITED_UNTIL) / 1000);
    const invitation = { format: 1 as const, ...host, expiresAt: AGENTS_INVITED_UNTIL, nats };
    this.invitations.set(agent, invitation);
    return invitation;
  }
}
