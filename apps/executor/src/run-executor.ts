import { join } from 'node:path';
import type { Invitation, Loan } from '@tender/contracts';
import { lockFolder } from '@tender/host-os';
import { Executor } from './executor.js';
import { EXECUTOR_DEFAULTS, type ExecutorOptions } from './options.js';
import { isDeviceResource, type Devices } from './pods/devices.js';
import { RuntimeDriver } from './runtime-driver.js';
import { freshState, loadState } from './state-file.js';
import { TaskTable } from './tasks/task-table.js';

/**
 * Lends a host until the signal aborts or the loan's time is up, and resolves once it is taken back. It rejects
 * if it cannot start or, after taking the host back, if NATS has rejected the invitation.
 */
export async function runExecutor(given: ExecutorOptions): Promise<void> {
  const { invitation, loan, folder, log, cdiDirs, supervisor } = given;
  const options = {
    ...EXECUTOR_DEFAULTS,
    leave: new AbortController().signal,
    say: (line: string) => log.info(line),
    onReady: () => undefined,
    ...given,
  };
  const { node } = invitation;
  const devices = devicesOf(loan, given.devices);
  const unlock = lockFolder(folder);
  try {
    const file = join(folder, 'executor.json');
    const owner = { node, issuer: issuerOf(invitation), simulated: loan.simulated };
    const saved = supervisor ? freshState(owner, supervisor) : loadState(file, owner);
    const table = new TaskTable({ ...options, devices, grants: supervisor?.grants }, saved);
    const hints = { wake: (): void => undefined };
    const runtime = await given.createRuntime({
      folder: runtimeFolderOf(folder, loan),
      node,
      loan,
      log,
      cdiDirs,
      onChange: () => hints.wake(),
    });
    const driver = new RuntimeDriver(table, runtime, log);
    hints.wake = () => driver.wake();
    await new Executor(options, { file, saved, table, runtime, driver }).run();
  } finally {
    unlock();
  }
}

export const runtimeFolderOf = (folder: string, { simulated }: Pick<Loan, 'simulated'>) =>
  join(folder, simulated ? 'simulated' : 'runtime');

function devicesOf({ resources, simulated }: Loan, given: Devices = {}): Devices {
  const lent = Object.entries(resources).filter(([resource]) => isDeviceResource(resource));
  return Object.fromEntries(
    lent.map(([resource, count]) => {
      const madeUp = () => Array.from({ length: count }, (_, index) => `${resource}=${index}`);
      const names = given[resource] ?? (simulated ? madeUp() : []);
      if (names.length < count)
        throw new Error(`${count} ${resource} cannot be lent: there are ${names.length}`);
      return [resource, names];
    }),
  );
}

function issuerOf({ nats }: Invitation): string {
  const claims = Buffer.from(nats.jwt.split('.')[1] ?? '', 'base64url').toString();
  return /"iss":\s*"(\w+)"/.exec(claims)?.[1] ?? '';
}
