import { sleep } from '@tender/async';
import type { Bus } from '@tender/bus';
import { announceAccount, type NatsKeys } from '@tender/credentials';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { RegisterStore } from './register-store.js';

const INTERVAL_MS = 2000;

/** Tells NATS which hosts it may admit. A server keeps that in memory, so it is said again and again. */
export class Announcer {
  constructor(
    private readonly system: Bus,
    private readonly keys: NatsKeys,
    private readonly store: RegisterStore,
  ) {}

  /** Only ever what it has just read: a list from memory could undo another gateway's revocation. */
  async announce(): Promise<void> {
    let announced;
    // Ours may have overtaken a newer one on its way, so we look again afterwards.
    for (let jwt; (jwt = (await this.store.read())?.accountJwt) && jwt !== announced; announced = jwt)
      await announceAccount(this.system.connection, this.keys, jwt);
  }

  async repeat(log: Logger, signal: AbortSignal): Promise<void> {
    for (let said: string | undefined; !signal.aborted; await sleep(INTERVAL_MS, signal)) {
      if (!this.system.connected) continue;
      const problem = await this.announce().then(() => undefined, messageOf);
      if (problem && problem !== said && !signal.aborted)
        log.warn(`cannot tell NATS of the hosts: ${problem}`);
      said = problem;
    }
  }
}
