import { spawn } from 'node:child_process';
import { closeSync, existsSync, fstatSync, openSync, readSync, renameSync } from 'node:fs';
import { endGroup, identify, type ProcessIdentity } from '@tender/host-os';

const TAIL_BYTES = 4096;
const TAIL_LINES = 10;

export const STOP_GRACE_MS = 5_000;

export interface Command {
  readonly program: string;
  /** Every user of the machine can read these, so secrets go in files. */
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Its standard output is for the user, and goes where ours does. */
  readonly speaks?: boolean;
}

/** One running server, with its output in a file. */
export class ServerProcess {
  /** Unknown if it ended at once. */
  readonly identity: ProcessIdentity | undefined;
  /** Resolves, with words such as "exited with code 1", when it has ended. */
  readonly ended: Promise<string>;
  stopRequested = false;

  constructor(
    readonly name: string,
    { program, args, env, speaks }: Command,
    private readonly logFile: string,
  ) {
    if (existsSync(logFile)) renameSync(logFile, `${logFile}.previous`);
    const log = openSync(logFile, 'w', 0o600);
    const { PATH, HOME, GOGC, GOMAXPROCS } = process.env;
    const child = spawn(program, args, {
      // In a group of its own it misses the terminal's Ctrl-C, and so outlives the services that need it.
      detached: true,
      stdio: ['ignore', speaks ? 'inherit' : log, log],
      // These servers take settings from the environment, and the user's are meant for other copies.
      // Those of Go's runtime only trade memory and CPU.
      env: { PATH, HOME, GOGC, GOMAXPROCS, ...env },
    });
    closeSync(log);
    this.identity = child.pid === undefined ? undefined : identify(child.pid);
    this.ended = new Promise((resolve) => {
      child.once('error', (error) => resolve(`could not be run (${error.message})`));
      child.once('exit', (code, signal) =>
        resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`),
      );
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.stopRequested = true;
    if (this.identity) await endGroup(this.identity, signal, STOP_GRACE_MS);
    await this.ended;
  }

  failure(what: string): Error {
    return new Error(`${this.name} ${what}. The end of ${this.logFile}:\n${tail(this.logFile)}`);
  }
}

function tail(path: string): string {
  if (!existsSync(path)) return '(the file has been removed)';
  const file = openSync(path, 'r');
  const buffer = Buffer.alloc(TAIL_BYTES);
  const length = readSync(file, buffer, { position: Math.max(0, fstatSync(file).size - TAIL_BYTES) });
  closeSync(file);
  return buffer.toString('utf8', 0, length).trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
}
