import { realpathSync } from 'node:fs';
import type { Loan } from '@tender/contracts';
import {
  leftoversIn,
  takeBackTime,
  type Deadline,
  type ExecutorOptions,
  type Runtime,
} from '@tender/executor';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import { isFile } from './invitation-file.js';
import { addPointer } from './loan-folders.js';
import {
  currentBoot,
  endOfLoan,
  readLoanRecord,
  removeLoanRecord,
  writeLoanRecord,
  type LoanRecord,
} from './loan-record.js';
import type { LendSettings } from './settings.js';

/** Keeps one start's loan within the end that earlier starts stored, and stores it for later ones. */
export class LoanTerm {
  readonly loan: Loan;
  readonly isOver: boolean;
  /** For the owner, if the loan ends earlier than the flags say. */
  readonly note: string | undefined;
  private readonly asked: string | undefined;
  private record: LoanRecord | undefined;
  private isInterrupted = false;

  constructor(
    private readonly folder: string,
    private readonly settings: LendSettings,
    wanted: Loan,
    wallMs: number,
    private readonly invitationExpiresAt: number,
  ) {
    this.asked = settings.until ?? settings.for?.toString();
    const stored = readLoanRecord(folder);
    const hasPods = !!stored && leftoversIn(folder).pods > 0;
    const start = {
      asked: this.asked,
      until: wanted.until,
      wallMs,
      boot: currentBoot(),
      invitationExpiresAt,
      hasPods,
    };
    const until = endOfLoan(stored, start);
    this.loan = { ...wanted, until };
    this.isOver = until !== undefined && until <= wallMs;
    if (until !== undefined && until !== wanted.until)
      this.note =
        `this loan ${this.isOver ? 'ended' : 'still ends'} at ${new Date(until).toISOString()}, as a restart ` +
        'never extends one. To lend afresh, run `tender lend --take-back` first.';
  }

  /** Starts the runtime. The folder must be locked. */
  async begin(log: Logger, start: (deadline: Deadline) => Runtime | Promise<Runtime>): Promise<Runtime> {
    const { folder, loan, asked } = this;
    const { invite, stopTimeout: stopTimeoutMs } = this.settings;
    process.on('SIGINT', () => (this.isInterrupted = true));
    try {
      addPointer(folder);
    } catch (error) {
      // A real loan is found by its guard's record.
      if (loan.simulated) log.info(`a take-back will need --data-dir: ${messageOf(error)}`);
    }
    const endsAt = Math.min(loan.until ?? Infinity, this.invitationExpiresAt);
    const invitationFile = invite && isFile(invite) ? realpathSync(invite) : undefined;
    const before = readLoanRecord(folder);
    this.record = { loan, endsAt, asked, stopTimeoutMs, invitationFile };
    writeLoanRecord(folder, this.record);
    try {
      return await start({ closesAt: takeBackTime(endsAt, stopTimeoutMs, Date.now()).at, endsAt });
    } catch (error) {
      // A start that fails has lent nothing.
      if (before) writeLoanRecord(folder, before);
      else removeLoanRecord(folder);
      throw error;
    }
  }

  /** After a rejection a supervisor starts the executor again, so the stored end goes on holding. */
  readonly finish: NonNullable<ExecutorOptions['onTakenBack']> = (why) => {
    const { folder, record } = this;
    if (!record || why === 'rejection') return;
    if (why === 'time') writeLoanRecord(folder, { ...record, ranOut: true });
    else if (this.isInterrupted) removeLoanRecord(folder);
    else writeLoanRecord(folder, { ...record, stoppedInBoot: currentBoot() });
  };
}
