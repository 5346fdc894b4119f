import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'node:test';

/** It only bounds a failure. An emulated machine is tens of times slower than a real one. */
const PATIENCE_MS = 6 * 60_000;
const POLL_MS = 2000;

/** Gives the script's output. If it fails, the error has all that it said. */
export function sh(script: string, input = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(
      'bash',
      ['-eo', 'pipefail', '-c', script],
      { maxBuffer: 2 ** 26 },
      (error, stdout) => (error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout.trim())),
    );
    child.stdin?.on('error', () => undefined).end(input);
  });
}

export const succeeds = (script: string) =>
  sh(script).then(
    () => true,
    () => false,
  );

/** Repeats the check until it stops throwing, and polls seldom, to leave the CPU to what it waits for. */
export async function eventually<T>(check: () => T | Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(POLL_MS);
  }
}

let failedSetUp: string | undefined;

/** A test that shows its failure at once: the report lists failures only when all tests have ended. */
export function step(name: string, run: () => Promise<void>): void {
  void test(name, async () => {
    if (failedSetUp) throw new Error(`it needs: ${failedSetUp}`);
    await run().catch((error: unknown) => {
      console.log(error);
      throw error;
    });
  });
}

/** A step without which the later ones would only wait in vain. */
export function setUpStep(name: string, run: () => Promise<void>): void {
  step(name, async () => {
    failedSetUp = name;
    await run();
    failedSetUp = undefined;
  });
}

/** A command in the background, whose lines go to the console. */
export class Background {
  output = '';
  readonly exited: Promise<number | null>;
  private readonly child: ChildProcess;

  constructor(label: string, command: string) {
    this.child = spawn('sh', ['-c', `exec ${command} 2>&1`], { stdio: ['ignore', 'pipe', 'ignore'] });
    this.child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      this.output += text;
      console.log(text.trimEnd().replace(/^(.{0,200}).*/gm, `    ${label} | $1`));
    });
    this.exited = once(this.child, 'exit').then(() => {
      console.log(`    ${label} ended with ${this.child.signalCode ?? this.child.exitCode}`);
      return this.child.exitCode;
    });
  }

  async says(pattern: RegExp): Promise<void> {
    const hasEnded = () => this.child.exitCode !== null || this.child.signalCode !== null;
    await eventually(() => {
      if (!pattern.test(this.output) && !hasEnded()) throw new Error(`it has not said ${String(pattern)}`);
    });
    if (!pattern.test(this.output)) throw new Error(`it ended without saying ${String(pattern)}`);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }
}
