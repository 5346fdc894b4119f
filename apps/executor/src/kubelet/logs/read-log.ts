import { open, stat, type FileHandle } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogOptions } from '@tender/contracts';

const BLOCK_BYTES = 64 * 1024;
const POLL_MS = 200;
const NEWLINE = 0x0a;
/** A record is `TIME STREAM TAG TEXT`. The tag P says that the line goes on in the next record. */
const HEADER = /^(\S+) (?:stdout|stderr) (\S+) /;
const MAX_HEADER_BYTES = 80;

export interface LogSource {
  readonly path: string;
  /** Whether more may yet be written. */
  readonly isLive: () => boolean;
}

/** A container's output from its CRI log file, as the kubelet would serve it. */
export async function* readLog(
  source: LogSource,
  options: LogOptions,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  const { sinceSeconds, sinceTime, timestamps } = options;
  const since = sinceSeconds ? Date.now() - sinceSeconds * 1000 : Date.parse(sinceTime ?? '');
  let room = options.limitBytes ?? Infinity;
  let startsLine = true;

  const format = (record: Buffer): Buffer[] => {
    const [header, time = '', tag] = HEADER.exec(record.toString('latin1', 0, MAX_HEADER_BYTES)) ?? [];
    if (!header || Date.parse(time) < since) return [];
    const stamp = timestamps && startsLine ? [Buffer.from(`${withNanoseconds(time)} `)] : [];
    startsLine = tag !== 'P';
    return [...stamp, record.subarray(header.length, startsLine ? undefined : -1)];
  };

  for await (const records of readRecords(source, options, signal)) {
    const text = Buffer.concat(records.flatMap(format)).subarray(0, room);
    if (text.length > 0) yield text;
    room -= text.length;
    if (room === 0) return;
  }
}

const withNanoseconds = (time: string) =>
  time.replace(
    /(:\d\d)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)$/,
    (_, seconds: string, digits: string = '', zone: string) =>
      [seconds, '.', digits.padEnd(9, '0'), zone].join(''),
  );

/** Whole records, each with its newline, a block at a time. */
async function* readRecords(
  { path, isLive }: LogSource,
  { follow, tailLines }: LogOptions,
  signal: AbortSignal,
) {
  let file = await open(path);
  try {
    let position = tailLines === undefined ? 0 : await startOfLast(tailLines, file);
    let rest = Buffer.alloc(0);
    while (!signal.aborted) {
      // Both are asked before the read, so that nothing written before the end or the rotation is missed.
      const goesOn = follow && isLive();
      const wasRotated = follow && (await isReplaced(path, file));
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(BLOCK_BYTES), { position });
      position += bytesRead;
      if (bytesRead > 0) {
        rest = Buffer.concat([rest, buffer.subarray(0, bytesRead)]);
        const records: Buffer[] = [];
        for (let end; (end = rest.indexOf(NEWLINE) + 1) > 0; rest = rest.subarray(end))
          records.push(rest.subarray(0, end));
        yield records;
      } else if (wasRotated) {
        await file.close();
        [file, position] = [await open(path), 0];
      } else if (goesOn) {
        await sleep(POLL_MS);
      } else return;
    }
  } finally {
    await file.close();
  }
}

async function isReplaced(path: string, file: FileHandle): Promise<boolean> {
  const named = await stat(path).catch(() => undefined);
  return !!named && named.ino !== (await file.stat()).ino;
}

async function startOfLast(count: number, file: FileHandle): Promise<number> {
  let newlines = 0;
  for (let end = (await file.stat()).size; end > 0; end -= BLOCK_BYTES) {
    const position = Math.max(0, end - BLOCK_BYTES);
    const { buffer } = await file.read(Buffer.alloc(end - position), { position });
    for (let index = buffer.length - 1; index >= 0; index--)
      if (buffer[index] === NEWLINE && ++newlines > count) return position + index + 1;
  }
  return 0;
}
