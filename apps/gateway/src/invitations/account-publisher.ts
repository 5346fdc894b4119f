import { sleep } from '@tender/async';
import type { Bus } from '@tender/bus';
import { pushAccountJwt, type NatsKeys } from '@tender/credentials';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { IssuedKeysStore } from './issued-keys-store.js';

const INTERVAL_MS = 2000;

/**
 * Pushes the account JWT, with its signing key and revocations, to NATS. Servers keep it only in memory, so it
 * is pushed periodically.
 */
export class AccountPublisher {
  constructor(
    private readonly system: Bus,
    private readonly keys: NatsKeys,
    private readonly store: IssuedKeysStore,
  ) {}

  /** Always reads the stored JWT first: a cached one could undo another gateway's revocation. */
  async publish(): Promise<void> {
    let published;
    // Our push may have overwritten a newer one, so repeat until the stored JWT is unchanged.
    for (let jwt; (jwt = (await this.store.read())?.accountJwt) && jwt !== published; published = jwt)
      await pushAccountJwt(this.system.connection, this.keys, jwt);
  }

  async keepPublishing(log: Logger, signal: AbortSignal): Promise<void> {
    for (let lastProblem: string | undefined; !signal.aborted; await sleep(INTERVAL_MS, signal)) {
      if (!this.system.connected) continue;
      const problem = await this.publish().then(() => undefined, messageOf);
      if (problem && problem !== lastProblem && !signal.aborted)
        log.warn(`cannot tell NATS of the hosts: ${problem}`);
      lastProblem = problem;
    }
  }
}
