import { constants, existsSync, readFileSync, truncateSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { waitUntil } from '@tender/async';
import { writePrivateFile } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import { Daemon, type DaemonSpec } from '../host/daemon.js';
import type { Programs } from '../host/programs.js';
import { runProgram } from '../host/run-program.js';
import { digestOf, type Layout } from '../layout.js';
import { TABLE } from './ruleset.js';

const APPLIED_WITHIN_MS = 30_000;

/** Nothing if this `nft` and this kernel can keep a table that a process owns. */
export const checkFirewall = (nft: string): Promise<string[]> =>
  runProgram(nft, ['--check', `table ${TABLE}-check { flags owner; }`]).then(
    () => [],
    (error: unknown) => [
      `The pods' firewall needs Linux 5.13 and nftables 1.0: ${messageOf(error).split('\n')[0]}`,
    ],
  );

/**
 * Tender's nftables table, and the `nft` process that owns it. No other process can change an owned table, so
 * reloading the host's firewall, which flushes every other, opens nothing. The kernel removes it when its owner ends.
 */
export class Firewall implements DaemonSpec {
  readonly name = 'nft';
  readonly fingerprint = 'nft';
  /** Apart from the executor's, which may be killed, and from the pods', which may run out of memory. */
  readonly cgroup: string;
  private readonly daemon: Daemon;
  private readonly commands: string;
  private applied?: string;

  constructor(
    private readonly layout: Layout,
    private readonly programs: Programs,
  ) {
    this.cgroup = layout.firewallCgroup;
    this.commands = join(layout.run, 'nft-commands');
    this.daemon = new Daemon(this, layout, programs.nsenter);
  }

  async prepare(): Promise<string[]> {
    if (!existsSync(this.commands)) await runProgram(this.programs.mkfifo, [this.commands]);
    // Open for writing too, or the first writer's end would be the end of its input.
    const script = 'echo -1000 >/proc/$$/oom_score_adj; exec "$0" --interactive <>"$1"';
    return ['/bin/sh', '-c', script, this.programs.nft, this.commands];
  }

  checkReady(): Promise<unknown> {
    return this.send('');
  }

  /** Replaces the table in one step, and brings it back if its owner has died. */
  async apply(ruleset: string): Promise<void> {
    if (!this.daemon.isRunning) {
      this.applied = undefined;
      await this.daemon.start();
    }
    if (ruleset === this.applied) return;
    // The owner gives no answer, so an empty chain shows which rules are in force.
    const version = `version-${digestOf(ruleset, 12)}`;
    const table = (body: string) => `table ${TABLE} {\nflags owner\n${body}}\n`;
    const file = writePrivateFile(
      join(this.layout.run, 'ruleset.nft'),
      `${table('')}delete table ${TABLE}\n${table(`${ruleset}\nchain ${version} {\n}\n`)}`,
    );
    truncateSync(this.daemon.logFile);
    await this.send(`include "${file}"\n`);
    const isApplied = await waitUntil(() => {
      const log = readFileSync(this.daemon.logFile, 'utf8');
      if (log.includes('Error:'))
        throw new Error(
          `nft refused the pods' firewall, which needs Linux 5.13 and nftables 1.0:\n${log.trim()}`,
        );
      return runProgram(this.programs.nft, ['list', 'chain', TABLE, version]).then(Boolean, () => false);
    }, APPLIED_WITHIN_MS);
    if (!isApplied) throw new Error("nft did not load the pods' firewall");
    this.applied = ruleset;
  }

  /** Fails at once if nobody reads. */
  private send(command: string): Promise<void> {
    return writeFile(this.commands, command, { flag: constants.O_WRONLY | constants.O_NONBLOCK });
  }
}
