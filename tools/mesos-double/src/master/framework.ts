import type { Journal } from '../journal.js';
import { keep } from '../retention.js';
import { stateFor, type Task, type Update, type StatusChange } from '../task.js';
import type { Cancel } from '../timers.js';
import type { EventStream, MesosEvent } from '../wire/event-stream.js';
import { can, type FrameworkInfo } from '../wire/messages.js';

export const rolesOf = (info: FrameworkInfo) => (can(info, 'MULTI_ROLE') ? info.roles : [info.role ?? '*']);

export class Framework {
  /** `forgotten`: a new leader has heard of it from neither its scheduler nor an agent. */
  status: 'known' | 'forgotten' | 'removed' = 'known';
  connection?: { readonly streamId: string; readonly stream: EventStream };
  subscriptions = 0;
  suppressed = new Set<string>();
  cancelRemoval?: Cancel;
  /** The executor ids that it ever named, to tell a late call from a wrong one. */
  readonly executorIds = new Set<string>();

  constructor(
    readonly id: string,
    public info: FrameworkInfo,
    private readonly journal: Journal,
  ) {}

  get roles(): readonly string[] {
    return rolesOf(this.info);
  }

  /** Lost unless it is subscribed. Returns whether it was written. */
  send(event: MesosEvent): boolean {
    if (!this.connection || this.connection.stream.silent) return false;
    keep(this.journal.events, { ...event, at: Date.now() });
    this.connection.stream.send(event);
    return true;
  }

  sendUpdate(update: Update): void {
    if (this.send({ type: 'UPDATE', update: { status: update.status } })) update.sent++;
  }

  /** An update that the master makes itself: without a uuid, and never sent again. */
  declare(task: Task, change: StatusChange): void {
    const state = stateFor(this.info, change.state);
    this.sendUpdate(task.record(task.status('SOURCE_MASTER', { ...change, state })));
  }
}
