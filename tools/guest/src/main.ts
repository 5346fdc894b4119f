import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { executablesNamed } from '@tender/host-os';
import { runAndExit, stopSignal, UsageError } from '@tender/service';
import { Argument, Command } from 'commander';
import { boot } from './boot.js';
import { PARTS, type Part } from './parts.js';
import { makePayloadDisk } from './payload.js';
import { findRootDisk } from './root-disk.js';

/** Each program, and its Debian package. */
const NEEDED = {
  'qemu-system-x86_64': 'qemu-system-x86',
  debootstrap: 'debootstrap',
  'mkfs.ext4': 'e2fsprogs',
};

function checkMachine(): void {
  const missing = Object.entries(NEEDED).flatMap(([name, from]) =>
    executablesNamed(name).length > 0 ? [] : from,
  );
  if (process.platform !== 'linux' || process.arch !== 'x64' || process.geteuid?.() !== 0)
    throw new UsageError('the guest is built as root, on Debian for x86-64');
  if (missing.length > 0) throw new UsageError(`first run: apt-get install ${missing.join(' ')}`);
}

const program = new Command('npm run test:guest --')
  .description('Boot a Debian 13 guest without a network card, and test Tender on its kernel')
  .addArgument(new Argument('[parts...]', 'what to test (default: lend deadline take-back)').choices(PARTS))
  .option('--release <file>', 'for upgrade: the tender.mjs of the release to take over from')
  .option('--shell', 'give a root shell on the console, until `poweroff`')
  .exitOverride()
  .action(async (named: Part[], { release, shell = false }: { release?: string; shell?: boolean }) => {
    checkMachine();
    const parts: Part[] = named.length > 0 || shell ? named : ['lend', 'deadline', 'take-back'];
    if (parts.includes('upgrade') && !release) throw new UsageError('upgrade needs --release');
    const options = { progress: (line: string) => console.error(line), signal: stopSignal() };
    const scratch = await mkdtemp(join(tmpdir(), 'tender-guest-'));
    try {
      const root = await findRootDisk(options);
      const payload = await makePayloadDisk(scratch, { parts, release, shell }, options);
      if (!(await boot(root, payload, { shell, signal: options.signal })))
        throw new Error('the tests in the guest did not pass');
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });

await runAndExit('test:guest', () => program.parseAsync());
