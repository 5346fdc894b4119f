import { isDeepStrictEqual } from 'node:util';
import { sleep } from '@tender/async';
import type { Bus } from '@tender/bus';
import { accountUpdateSubjects, pushAccountJwts, type AccountJwts, type NatsKeys } from '@tender/credentials';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { IssuedKeysStore } from './issued-keys-store.js';

const INTERVAL_MS = 2000;
const MAX_READS = 20;

/**
 * Pushes the account JWTs, with their signing key and revocations, to NATS. Servers may lose them, so they
 * are pushed periodically.
 */
export class AccountPublisher {
  constructor(
    private readonly system: Bus,
    private readonly keys: NatsKeys,
    private readonly store: IssuedKeysStore,
  ) {}

  /** NATS takes whichever JWT comes last, so an old one could undo another gateway's revocation. */
  async publish(): Promise<void> {
    let published;
    // Our push may have crossed a newer one, so repeat until the stored JWTs are unchanged.
    for (let jwts; (jwts = await this.readLatest()) && !isDeepStrictEqual(jwts, published); published = jwts)
      await pushAccountJwts(this.system.connection, this.keys, jwts);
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

  /** A read can take long. If anyone pushes another JWT meanwhile, that may be the newer, so it reads again. */
  private async readLatest(): Promise<AccountJwts | undefined> {
    const { connection } = this.system;
    const overheard = new Set<string>();
    const pushes = Object.values(accountUpdateSubjects(this.keys)).map((subject) =>
      connection.subscribe(subject, {
        callback: (error, message) => void (error ?? overheard.add(message.string())),
      }),
    );
    try {
      for (let reads = 1; reads <= MAX_READS; reads++) {
        overheard.clear();
        const jwts = await this.store.read();
        // Takes in what arrived while this process was busy or paused.
        await connection.flush();
        if (!jwts || [...overheard].every((other) => other === jwts.services || other === jwts.hosts))
          return jwts;
      }
      throw new Error('other gateways keep sending NATS other lists of hosts; try again');
    } finally {
      for (const subscription of pushes) subscription.unsubscribe();
    }
  }
}
