import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const IDLE_FOR_MS = 2000;
const IDLE_BELOW_UTILIZATION = 0.25;

/** About 100 ms of the measured process, or one longer pause. The times are on the wall clock. */
interface Sample {
  readonly from: number;
  readonly to: number;
  /** The most CPU that the main thread used between two ticks of a timer. */
  readonly pauseMs: number;
  readonly utilization: number;
}

/** Runs in the measured process, from its source text. So it may use nothing else of this module. */
function recordSamples(file: string): void {
  const { appendFileSync } = process.getBuiltinModule('node:fs');
  const cpuMs = () => {
    const { user, system } = process.threadCpuUsage();
    return (user + system) / 1000;
  };
  let [from, pauseMs, lastCpuMs, lastLoop] = [Date.now(), 0, cpuMs(), performance.eventLoopUtilization()];
  setInterval(() => {
    const [to, used] = [Date.now(), cpuMs()];
    pauseMs = Math.max(pauseMs, used - lastCpuMs);
    lastCpuMs = used;
    if (to - from < 100) return;
    const { utilization } = performance.eventLoopUtilization(lastLoop);
    appendFileSync(file, `${JSON.stringify({ from, to, pauseMs, utilization } satisfies Sample)}\n`);
    [from, pauseMs, lastLoop] = [to, 0, performance.eventLoopUtilization()];
  }, 5).unref();
}

/** Measures the event loop of a Node process that knows nothing of it. It counts CPU, which other load changes little. */
export class PauseMeter {
  /** For the command line of the Node to measure. */
  readonly nodeFlag: string;
  private readonly file: string;

  constructor(folder: string) {
    this.file = join(folder, 'samples.jsonl');
    const module = join(folder, 'pause-meter.mjs');
    writeFileSync(this.file, '');
    writeFileSync(module, `(${recordSamples.toString()})(${JSON.stringify(this.file)});\n`);
    this.nodeFlag = `--import=${pathToFileURL(module).href}`;
  }

  /** A pause that is still going on counts with its length so far, on the wall clock. */
  longestPauseMs(since: number): number {
    const samples = this.samples();
    const last = samples.at(-1);
    if (!last) throw new Error('the pause meter has recorded nothing');
    const silentMs = Date.now() - Math.max(last.to, since);
    const pauses = samples.filter(({ to }) => to > since).map(({ pauseMs }) => pauseMs);
    return Math.max(silentMs > IDLE_FOR_MS ? silentMs : 0, ...pauses);
  }

  /** Whether the latest seconds, all after `since`, had little to do. */
  isIdle(since: number): boolean {
    const samples = this.samples().filter(({ from }) => from >= since);
    const end = samples.at(-1)?.to ?? since;
    if (end - since < IDLE_FOR_MS) return false;
    const busyMs = samples
      .filter(({ to }) => to > end - IDLE_FOR_MS)
      .reduce((sum, { from, to, utilization }) => sum + (to - from) * utilization, 0);
    return busyMs < IDLE_FOR_MS * IDLE_BELOW_UTILIZATION && Date.now() - end < 500;
  }

  private samples(): Sample[] {
    const wholeLines = readFileSync(this.file, 'utf8').split('\n').slice(0, -1);
    return wholeLines.map((line) => JSON.parse(line) as Sample);
  }
}
