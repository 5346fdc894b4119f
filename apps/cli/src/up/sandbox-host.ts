import { join } from 'node:path';
import type { Invitation, Loan } from '@tender/contracts';
import { inviteHost } from '@tender/credentials';
import { createSimulatedRuntime, runExecutor } from '@tender/executor';
import { messageOf, type KubeClient } from '@tender/kube';
import type { CommonSettings, Logger } from '@tender/service';

export const SANDBOX_HOST = 'simulated-lent';

const TEN_YEARS_MS = 3650 * 86_400_000;

/** Reserved for documentation. docker-compose.yml gives its host the same. */
const ADDRESS = '192.0.2.10';

const LOAN: Loan = {
  resources: { cpu: 4000, memory: 8 * 2 ** 30, 'ephemeral-storage': 50 * 2 ** 30, pods: 110 },
  ports: { from: 31000, to: 32000 },
  labels: {},
  allows: [],
  simulated: true,
  architecture: 'amd64',
  address: ADDRESS,
};

/** For every namespace: the host is part of the sandbox, and runs nothing. */
export function inviteSandboxHost(
  dataDir: string,
  kube: KubeClient,
  { schedulerName, leaseNamespace }: CommonSettings,
): Promise<Invitation> {
  const host = { dataDir, kube, schedulerName, leaseNamespace, node: SANDBOX_HOST };
  return inviteHost({ ...host, expiresInMs: TEN_YEARS_MS, addresses: [`${ADDRESS}/32`] });
}

/** Runs the sandbox's simulated lent host. An abort does not end the loan, so its pods are there next time. */
export async function lendSandboxHost(
  dataDir: string,
  kube: KubeClient,
  settings: CommonSettings,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  try {
    await runExecutor({
      invitation: await inviteSandboxHost(dataDir, kube, settings),
      loan: LOAN,
      folder: join(dataDir, SANDBOX_HOST),
      createRuntime: createSimulatedRuntime,
      log,
      say: (line) => log.debug(line),
      signal: new AbortController().signal,
      leave: signal,
    });
  } catch (error) {
    // The user may revoke it, and the rest of the sandbox does not need it.
    if (!signal.aborted) log.warn(`the simulated lent host has stopped: ${messageOf(error)}`);
  }
}
