import type { Bus } from '@tender/bus';
import { BEAT, REPORT, type HostReport, type Loan } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { SavedState } from '../state-file.js';
import { fitTasks } from '../tasks/status.js';
import type { TaskTable } from '../tasks/task-table.js';
import { reportOf } from '../tasks/task.js';

/** The bytes that a report needs apart from its tasks. */
const ENVELOPE_BYTES = 64 * 1024;
const USUAL_MAX_PAYLOAD = 1024 * 1024;
const CANNOT_SAVE = 'cannot write to its data folder';

export interface ReporterOptions {
  readonly table: TaskTable;
  readonly loan: Loan;
  readonly closesAt: number;
  /** When the containers end at the latest, if that is certain. */
  readonly endsAt: number | undefined;
  readonly save: (state: SavedState) => Promise<void>;
  readonly onSaved: (state: SavedState) => void;
  readonly log: Logger;
}

/** Reports only what has been saved. Changes made during one write are saved together in the next. */
export class Reporter {
  bus: Bus | undefined;
  private condition: Pick<HostReport, 'state' | 'pausedBecause'> = { state: 'paused' };
  private answers: HostReport['answers'];
  private savedChanges = -1;
  private failing = false;
  private reportDue = false;
  private running = Promise.resolve(true);
  private queued: Promise<boolean> | undefined;

  constructor(
    private saved: SavedState,
    private readonly options: ReporterOptions,
  ) {
    this.answers = options.table.asked;
  }

  /** Saves and reports whatever has changed. Gives whether all that came before the call is on disk. */
  flush({ evenUnchanged = false } = {}): Promise<boolean> {
    this.reportDue ||= evenUnchanged;
    return (this.queued ??= this.running.then(() => {
      this.queued = undefined;
      return (this.running = this.saveAndReport());
    }));
  }

  beat(): void {
    this.send((bus) => bus.publish(BEAT, this.position()));
  }

  private async saveAndReport(): Promise<boolean> {
    const reportDue = this.reportDue;
    this.reportDue = false;
    const changed = this.options.table.changes !== this.savedChanges && (await this.save());
    if (changed || reportDue) this.report();
    return !this.failing;
  }

  /** Returns whether there is something new to report. */
  private async save(): Promise<boolean> {
    const { table, save, onSaved, log } = this.options;
    const { changes, applied, asked, state, pausedBecause } = table;
    const tasks = table.tasks.map((task) => ({ ...task }));
    // Two steps, because the revision in between is reserved for reporting that a later save failed.
    const next = { ...this.saved, revision: this.saved.revision + 2, applied, tasks };
    // Safe to set now, as no report is sent during the write. The report of a failed write must carry it too.
    this.answers = asked;
    try {
      await save(next);
    } catch (error) {
      if (this.failing) return false;
      log.error(`taking no new pods, because the host ${CANNOT_SAVE}: ${messageOf(error)}`);
      this.condition = { state: 'paused', pausedBecause: CANNOT_SAVE };
      return (this.failing = true);
    }
    this.saved = next;
    this.savedChanges = changes;
    this.failing = false;
    this.condition = state === 'paused' ? { state, pausedBecause } : { state };
    onSaved(next);
    return true;
  }

  private report(): void {
    this.send((bus) => {
      const maxBytes = (bus.connection.info?.max_payload ?? USUAL_MAX_PAYLOAD) - ENVELOPE_BYTES;
      const tasks = fitTasks(this.saved.tasks.map(reportOf), maxBytes);
      bus.publish(REPORT, {
        ...this.position(),
        ...this.condition,
        answers: this.answers,
        loan: this.options.loan,
        closesAt: this.options.closesAt,
        usablePorts: this.options.table.usablePorts,
        tasks,
      });
    });
  }

  private position() {
    const { agent, revision, applied } = this.saved;
    const { endsAt } = this.options;
    const endsInMs = endsAt && Math.max(Math.ceil(endsAt - Date.now()), 0);
    return { agent, revision: revision + Number(this.failing), applied, endsInMs };
  }

  private send(publish: (bus: Bus) => void): void {
    try {
      if (this.bus?.connected && !this.bus.connection.isClosed()) publish(this.bus);
    } catch (error) {
      this.options.log.error(`could not tell the relay: ${messageOf(error)}`);
    }
  }
}
