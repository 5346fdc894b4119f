import { runGuard, type GuardCommand } from '@tender/executor';
import { createLogger } from '@tender/service';

/** The guard only waits, so V8 need not trade memory for speed. */
export const guardCommand = (): GuardCommand => [
  process.execPath,
  '--max-semi-space-size=1',
  ...process.argv.slice(1, 2),
  'guard',
];

/** `tender guard` */
export const guard = () => runGuard(createLogger('info'));
