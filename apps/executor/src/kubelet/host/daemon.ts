import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { waitUntil } from '@tender/async';
import {
  endGroup,
  identify,
  isRunning,
  MAX_STARTS_ON_TAKEN_PORTS,
  readJsonFile,
  takenPortIn,
  writeJsonFile,
} from '@tender/host-os';
import type { Layout } from '../layout.js';
import { proxyVariables } from '../network/proxies.js';
import { moveToCgroup } from './cgroups.js';
import { inside } from './mount-namespace.js';

const READY_WITHIN_MS = 120_000;
const STOP_GRACE_MS = 3000;
const MAX_LOG_BYTES = 4 * 2 ** 20;
const LINES_QUOTED = 8;

const DaemonRecord = z.object({ pid: z.int().min(2), birth: z.string(), fingerprint: z.string() });

export interface DaemonSpec {
  readonly name: string;
  /** A copy that was left running with another fingerprint is replaced. */
  readonly fingerprint: string;
  /** Its group and cgroup, if not the executor's. */
  readonly gid?: number;
  readonly cgroup?: string;
  /** Writes its configuration, and gives its command. */
  readonly prepare: () => Promise<readonly string[]>;
  /** Throws until it answers. */
  readonly checkReady: () => Promise<unknown>;
}

/** A server in the private mount namespace, which outlives a killed executor and is found again by the next. */
export class Daemon {
  /** On the tmpfs, because an error about a pod may quote its environment variables. */
  readonly logFile: string;
  private readonly recordFile: string;
  private record?: z.infer<typeof DaemonRecord>;

  constructor(
    readonly spec: DaemonSpec,
    private readonly layout: Layout,
    private readonly nsenter: string,
  ) {
    this.logFile = join(layout.run, `${spec.name}.log`);
    this.recordFile = join(layout.run, `${spec.name}.process.json`);
    this.record = readJsonFile(this.recordFile, DaemonRecord);
  }

  get isRunning(): boolean {
    return !!this.record && isRunning(this.record);
  }

  /** Takes over or starts it, and waits until it answers. */
  async start(): Promise<void> {
    if (this.record?.fingerprint !== this.spec.fingerprint) await this.stop();
    for (let starts = 1; ; starts++) {
      if (!this.isRunning) await this.launch();
      try {
        return await this.awaitReady();
      } catch (error) {
        // `prepare` chooses another port.
        if (this.isRunning || starts === MAX_STARTS_ON_TAKEN_PORTS || !takenPortIn(String(error)))
          throw error;
      }
    }
  }

  private async awaitReady(): Promise<void> {
    let problem = '';
    const isReady = await waitUntil(async () => {
      if (!this.isRunning) throw this.failure('ended while starting');
      problem = await this.spec.checkReady().then(() => '', String);
      return !problem;
    }, READY_WITHIN_MS);
    if (!isReady) throw this.failure(`did not become ready (${problem})`);
  }

  async launch(): Promise<void> {
    const command = await this.spec.prepare();
    const log = openSync(this.logFile, 'a', 0o600);
    const child = spawn(this.nsenter, inside(this.layout, command), {
      detached: true,
      gid: this.spec.gid,
      stdio: ['ignore', log, log],
      // With the owner's HOME, the kubelet would pull images with the owner's Docker credentials.
      env: { ...proxyVariables(), PATH: this.layout.bin, HOME: this.layout.run },
    });
    closeSync(log);
    // A failed spawn is noticed through `isRunning`.
    child.on('error', () => undefined).unref();
    const identity = child.pid === undefined ? undefined : identify(child.pid);
    this.record = identity && { ...identity, fingerprint: this.spec.fingerprint };
    if (this.record) writeJsonFile(this.recordFile, this.record);
    if (this.record && this.spec.cgroup) moveToCgroup(this.spec.cgroup, this.record.pid);
  }

  async stop(): Promise<void> {
    if (this.record) await endGroup(this.record, 'SIGTERM', STOP_GRACE_MS);
  }

  trimLog(): void {
    if (statSync(this.logFile).size > MAX_LOG_BYTES) truncateSync(this.logFile);
  }

  private failure(what: string): Error {
    const lines = readFileSync(this.logFile, 'utf8').trimEnd().split('\n').slice(-LINES_QUOTED);
    return new Error(`${this.spec.name} ${what}. The end of its log:\n${lines.join('\n')}`);
  }
}
