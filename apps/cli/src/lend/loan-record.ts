import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Loan } from '@tender/contracts';
import { identify, readVersionedFile, writeVersionedFile } from '@tender/host-os';
import { z } from 'zod';
import { TIME_OF_DAY } from './settings.js';

const FORMAT = 1;
/** The same command this soon after a loan's end is a late restart, and not the next loan. */
const LATE_RESTART_MS = 60 * 60 * 1000;

/** The latest loan of a folder. Only the holder of the folder's lock writes it. */
const LoanRecord = z.object({
  loan: Loan,
  /** The earlier of the loan's end and the invitation's expiry. */
  endsAt: z.number(),
  /** The value of `--until`, or the milliseconds of `--for`. */
  asked: z.string().optional(),
  stopTimeoutMs: z.number(),
  /** The path of the invitation, with which a take-back tells the cluster if it can. */
  invitationFile: z.string().optional(),
  /** The executor took the host back when its time was up. */
  ranOut: z.boolean().optional(),
  /** SIGTERM took the host back in this boot. If there has been another since, a shutdown sent it. */
  stoppedInBoot: z.string().optional(),
});
export type LoanRecord = z.infer<typeof LoanRecord>;

const fileOf = (folder: string) => join(folder, 'loan.json');

export const readLoanRecord = (folder: string) => readVersionedFile(fileOf(folder), FORMAT, LoanRecord);
export const writeLoanRecord = (folder: string, record: LoanRecord) =>
  writeVersionedFile(fileOf(folder), FORMAT, record);
export const removeLoanRecord = (folder: string) => rmSync(fileOf(folder), { force: true });

export const currentBoot = () => identify(1)?.birth ?? '';

export interface Start {
  readonly asked: string | undefined;
  /** The end that the flags give. */
  readonly until: number | undefined;
  readonly wallMs: number;
  readonly boot: string;
  readonly invitationExpiresAt: number;
  /** Pods are left from the stored loan. */
  readonly hasPods: boolean;
}

/** When a start's loan ends. A restart keeps the stored end, which may have passed, or an earlier one. */
export function endOfLoan(
  stored: LoanRecord | undefined,
  { asked, until, wallMs, boot, invitationExpiresAt, hasPods }: Start,
) {
  if (!stored) return until;
  // The relay counts the pods of a cut-off host as ended at the time that it last heard, so a later invitation
  // must not let them run longer.
  const end = hasPods && invitationExpiresAt > stored.endsAt ? stored.endsAt : stored.loan.until;
  if (end === undefined) return until;
  const wasTakenBack = stored.ranOut || stored.stoppedInBoot === boot;
  if (wallMs < end) return wasTakenBack ? until : Math.min(end, until ?? end);
  const isLateRestart = asked === stored.asked && wallMs - end < LATE_RESTART_MS;
  // `--until 07:00` at 07:01 would lend the whole day, however the night's loan ended.
  return isLateRestart && (!wasTakenBack || TIME_OF_DAY.test(asked ?? '')) ? end : until;
}
