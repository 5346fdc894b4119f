import { randomUUID } from 'node:crypto';
import { msFromNow } from '@tender/async';
import { LONG_AGO } from '@tender/time';
import { LRUCache } from 'lru-cache';
import { KEPT } from '../retention.js';
import { isTerminal } from '../task.js';
import type { SchedulerCall, SchedulerCallType } from '../wire/calls.js';
import type { World } from '../world.js';
import { Allocator } from './allocator.js';
import type { Framework } from './framework.js';
import { Membership } from './membership.js';
import { ownedTasks, Registry } from './registry.js';

/** Faults that a test has injected. */
interface Faults {
  readonly callsToLose: Map<
    SchedulerCallType,
    { count: number; readonly only: (call: SchedulerCall) => boolean }
  >;
  readonly launchesToDrop: { readonly silently: boolean }[];
  acceptsToRescind: number;
}

/** The state of whichever master leads. */
export class Master {
  id = randomUUID();
  /** The leader's address, unless there is none. */
  leader?: string;
  recoveredAt = LONG_AGO;
  readonly registry = new Registry();
  readonly allocator: Allocator;
  readonly membership: Membership;
  /** Of every leader, to tell a late call from a wrong one. */
  readonly streamIds = new LRUCache<string, Framework>({ max: KEPT });
  readonly faults: Faults = { callsToLose: new Map(), launchesToDrop: [], acceptsToRescind: 0 };

  constructor(readonly world: World) {
    this.allocator = new Allocator(world, this.registry);
    this.membership = new Membership(world, this.registry, this.allocator);
  }

  /** The stream has closed, so the failover timeout starts. */
  disconnect(framework: Framework): void {
    this.detach(framework);
    const timeoutMs = framework.info.failover_timeout * 1000;
    framework.cancelRemoval = this.world.timers.after(timeoutMs, () => this.remove(framework));
  }

  /** Leaves the stream itself to the caller. */
  detach(framework: Framework): void {
    framework.connection = undefined;
    framework.cancelRemoval?.();
    this.allocator.forget(framework);
  }

  remove(framework: Framework): void {
    framework.connection?.stream.end();
    this.detach(framework);
    framework.status = 'removed';
    for (const member of this.registry.members.values()) {
      for (const task of ownedTasks(member).filter(({ frameworkId }) => frameworkId === framework.id)) {
        if (!isTerminal(task.state))
          framework.declare(task, { state: 'TASK_KILLED', reason: 'REASON_FRAMEWORK_REMOVED' });
        task.disowned = true;
      }
      this.registry.reachable(member.agent.id)?.shutDownFramework(framework.id);
    }
  }

  /** The leader's process ends, with all that it held in memory. */
  stepDown(): void {
    this.leader = undefined;
    for (const framework of this.registry.frameworks.values()) {
      framework.connection?.stream.break();
      this.detach(framework);
      if (framework.status === 'known') framework.status = 'forgotten';
    }
    this.membership.awaitAll();
  }

  elect(address: string): void {
    this.id = randomUUID();
    this.leader = address;
    this.recoveredAt = msFromNow(this.world.times.masterRecoveryMs);
    for (const member of this.registry.members.values()) this.membership.reregister(member);
  }
}
