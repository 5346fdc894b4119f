import type { MesosStatus, TaskInfo, TaskState, Unacknowledged } from '@tender/mesos';

/** Beyond this, the oldest update is dropped. Only an agent that never acknowledges gets there. */
const MAX_UPDATES = 10_000;

export type Update = MesosStatus & { readonly uuid: string };

/** What the agent has yet to acknowledge, in order. */
export class Outbox {
  private readonly tasks = new Map<string, TaskInfo>();
  private readonly updates = new Map<string, { update: Update; sent: boolean; expectsAck: boolean }>();

  constructor(private readonly newUuid: () => string) {}

  get isEmpty(): boolean {
    return this.updates.size === 0;
  }

  get unacknowledged(): Unacknowledged {
    return {
      tasks: [...this.tasks.values()],
      updates: Array.from(this.updates.values(), ({ update }) => update),
    };
  }

  get next(): Update | undefined {
    return this.updates.values().find(({ sent }) => !sent)?.update;
  }

  /** Keeps the task until one of its updates is acknowledged, so the caller must also add an update. */
  hold(task: TaskInfo): void {
    this.tasks.set(task.task_id.value, task);
  }

  /** An agent never acknowledges an update of a task that it does not know. */
  add(id: string, state: TaskState, message?: string, { expectsAck = true } = {}): void {
    const uuid = this.newUuid();
    const update = { task_id: { value: id }, state, message, source: 'SOURCE_EXECUTOR', uuid };
    this.updates.set(uuid, { update, sent: false, expectsAck });
    const [oldest] = this.updates.keys();
    if (oldest && this.updates.size > MAX_UPDATES) this.settle(oldest);
  }

  sent(uuid: string): void {
    const entry = this.updates.get(uuid);
    if (entry?.expectsAck) entry.sent = true;
    else this.settle(uuid);
  }

  /** It is acknowledged, or never will be. */
  settle(uuid: string): void {
    const entry = this.updates.get(uuid);
    if (entry) this.tasks.delete(entry.update.task_id.value);
    this.updates.delete(uuid);
  }

  /** A restarted agent may have lost what it had received. */
  resendAll(): void {
    for (const entry of this.updates.values()) entry.sent = false;
  }
}
