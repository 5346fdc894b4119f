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
  /** Its standard output goes to ours instead of the log file. */
  readonly inheritsStdout?: boolean;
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
    { program, args, env, inheritsStdout }: Command,
    private readonly logFile: string,
  ) {
    if (existsSync(logFile)) renameSync(logFile, `${logFile}.previous`);
    const log = openSync(logFile, 'w', 0o600);
    const { PATH, HOME, GOGC, GOMAXPROCS } = process.env;
    const child = spawn(program, args, {
      // Its own process group keeps the terminal's Ctrl-C from it, so it outlives the services that need it.
      detached: true,
      stdio: ['ignore', inheritsStdout ? 'inherit' : log, log],
      // These servers read settings from the environment, and the user's variables are meant for other
      // instances. Go's runtime variables only tune memory and CPU, so they are passed on.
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
