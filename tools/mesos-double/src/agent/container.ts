import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { CommandInfo } from '../wire/messages.js';
import { fetchInto } from './fetcher.js';

const OUTPUTS = ['stdout', 'stderr'];
const UNKNOWN_STATUS = -1;

export interface ContainerEnd {
  /** As wait(2) gives it: exit 1 is 256, and SIGKILL is 9. */
  readonly waitStatus: number;
  /** Why the process never started. */
  readonly launchFailure?: string;
}

/** A command in its own folder and process group. Nothing is isolated or limited. */
export class Container {
  readonly ended: Promise<ContainerEnd>;
  pid?: number;
  private exited = false;
  private readonly destroyed = new AbortController();

  constructor(
    readonly sandbox: string,
    command: CommandInfo,
    env: Record<string, string | undefined>,
  ) {
    mkdirSync(sandbox, { recursive: true, mode: 0o700 });
    for (const name of OUTPUTS) writeFileSync(join(sandbox, name), '');
    this.ended = this.run(command, env).catch((error: Error) => ({
      waitStatus: UNKNOWN_STATUS,
      launchFailure: error.message,
    }));
  }

  output(): string {
    return OUTPUTS.map((name) => readFileSync(join(this.sandbox, name), 'utf8')).join('');
  }

  destroy(): void {
    this.destroyed.abort();
    this.signal('SIGKILL');
  }

  signal(signal: NodeJS.Signals): void {
    try {
      if (this.pid !== undefined && !this.exited) process.kill(-this.pid, signal);
    } catch (error) {
      // The group is empty. macOS says EPERM while it holds only zombies.
      if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
  }

  private async run(command: CommandInfo, env: Record<string, string | undefined>): Promise<ContainerEnd> {
    for (const uri of command.uris) await fetchInto(this.sandbox, uri, this.destroyed.signal);
    this.destroyed.signal.throwIfAborted();

    const { shell, value = '' } = command;
    const [argv0, ...args] = shell ? ['sh', '-c', value] : command.arguments;
    const outputs = OUTPUTS.map((name) => openSync(join(this.sandbox, name), 'a'));
    let child;
    try {
      child = spawn(shell ? '/bin/sh' : value, args, {
        argv0,
        cwd: this.sandbox,
        env,
        detached: true,
        stdio: ['ignore', ...outputs],
      });
    } finally {
      outputs.forEach((output) => closeSync(output));
    }
    this.pid = child.pid;
    const [code, signal] = (await once(child, 'exit')) as [number, NodeJS.Signals | null];
    // Whatever the executor started goes with it.
    this.signal('SIGKILL');
    this.exited = true;
    return { waitStatus: signal ? constants.signals[signal] : code << 8 };
  }
}
