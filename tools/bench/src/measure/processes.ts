import { readdirSync, readFileSync } from 'node:fs';

export const HAS_PROC = process.platform === 'linux';

/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const MS_PER_TICK = 10;

/** Processes and their descendants, as they are at construction. Without /proc every reading is unknown. */
export class ProcessTree {
  private readonly pids: number[];

  constructor(...roots: number[]) {
    const everyPid = HAS_PROC ? readdirSync('/proc').map(Number).filter(Number.isInteger) : [];
    const children = Map.groupBy(everyPid, (pid) => readStat(pid)?.parent);
    const family = (pid: number): number[] => [pid, ...(children.get(pid) ?? []).flatMap(family)];
    this.pids = roots.flatMap(family);
  }

  /** User and system time since launch, with that of children that have ended. */
  cpuMs(): number | undefined {
    return this.sum((pid) => readStat(pid)?.cpuMs);
  }

  /** The sum of the kernel's high-water marks, which miss no spike and need no sampling. */
  peakMemoryMiB(): number | undefined {
    return this.memoryMiB('VmHWM');
  }

  residentMemoryMiB(): number | undefined {
    return this.memoryMiB('VmRSS');
  }

  withArgument(argument: string): number | undefined {
    return this.pids.find((pid) => readProc(pid, 'cmdline')?.split('\0').includes(argument));
  }

  private memoryMiB(field: string): number | undefined {
    return this.sum((pid) => {
      const kiB = new RegExp(`^${field}:\\s*(\\d+) kB`, 'm').exec(readProc(pid, 'status') ?? '')?.[1];
      return kiB === undefined ? undefined : Number(kiB) / 1024;
    });
  }

  private sum(read: (pid: number) => number | undefined): number | undefined {
    const readings = this.pids.map(read).filter((reading) => reading !== undefined);
    return readings.length > 0 ? readings.reduce((a, b) => a + b) : undefined;
  }
}

/** Gives a function that reads the CPU used since this call. */
export function cpuMeter(processes: ProcessTree) {
  const [before, startedAt] = [processes.cpuMs(), performance.now()];
  return () => {
    const after = processes.cpuMs();
    if (before === undefined || after === undefined) return undefined;
    const usedMs = after - before;
    return { cpuSeconds: usedMs / 1000, percentOfCore: (100 * usedMs) / (performance.now() - startedAt) };
  };
}

function readStat(pid: number) {
  const stat = readProc(pid, 'stat');
  if (!stat) return undefined;
  // The command's name comes before these fields, in parentheses, and may hold spaces. See proc(5).
  const fields = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .map(Number);
  const ticks = fields.slice(11, 15).reduce((a, b) => a + b);
  return { parent: fields[1], cpuMs: ticks * MS_PER_TICK };
}

function readProc(pid: number, file: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    // The process has ended, or is another user's.
    return undefined;
  }
}
