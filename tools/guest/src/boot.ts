import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { PASSED } from './parts.js';
import type { RootDisk } from './root-disk.js';

const MOST_CORES = 4;
const FINISH_WITHIN_MS = 2 * 3_600_000;

/** Shows the guest's console until it powers off, and gives whether its tests passed. No disk keeps a change. */
export async function boot(
  { disk, kernel, initrd }: RootDisk,
  payload: string,
  { shell, signal }: { shell: boolean; signal: AbortSignal },
): Promise<boolean> {
  const drive = (file: string) => [
    '-drive',
    `file=${file.replaceAll(',', ',,')},if=virtio,format=raw,snapshot=on`,
  ];
  const qemu = spawn(
    'qemu-system-x86_64',
    [
      // Emulating the newer vector instructions is slower than doing without them.
      ...[
        '-accel',
        'tcg',
        '-cpu',
        'Westmere',
        '-m',
        '6G',
        '-smp',
        String(Math.min(availableParallelism(), MOST_CORES)),
      ],
      ...['-nic', 'none', '-display', 'none', '-serial', 'stdio', '-no-reboot'],
      // Late in the evening, when the nightly unit may start.
      ...['-rtc', `base=${new Date().toISOString().slice(0, 10)}T22:30:00`],
      ...['-kernel', kernel, '-initrd', initrd, ...drive(disk), ...drive(payload)],
      ...['-append', 'root=/dev/vda rw console=ttyS0 quiet loglevel=3 panic=-1 mitigations=off'],
    ],
    { stdio: [shell ? 'inherit' : 'ignore', 'pipe', 'inherit'], timeout: FINISH_WITHIN_MS, signal },
  );
  let output = '';
  qemu.stdout.setEncoding('utf8').on('data', (text: string) => {
    output += text;
    process.stdout.write(text);
  });
  await once(qemu, 'close');
  return output.includes(PASSED);
}
