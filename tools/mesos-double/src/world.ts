import type { Journal } from './journal.js';
import type { DoubleOptions, Times } from './options.js';
import type { Timers } from './timers.js';

/** What master and agents share. */
export interface World {
  readonly options: DoubleOptions;
  readonly times: Times;
  readonly folder: string;
  readonly timers: Timers;
  readonly journal: Journal;
}
