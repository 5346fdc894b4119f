// Kept logs are lines as `kubectl logs --timestamps` prints them. Every other form is made from that one.
import type { LogOptions } from '@tender/contracts';

const NEWLINE = 0x0a;
const STAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d) /;
/** containerd splits a longer line into records of this size, and `tailLines` counts records. */
const RECORD_BYTES = 16 * 1024;
const START_NOTE = '[tender: this log was cut, and its earlier lines were not kept]\n';
const END_NOTE = '[tender: this log was cut, and its later lines were not kept]\n';

export interface LogText {
  readonly text: Buffer;
  readonly lacksStart: boolean;
  readonly lacksEnd: boolean;
}

/** Its last bytes. It starts at a whole line, unless that would cost half of them. */
export function cutTo<Log extends LogText>(log: Log, maxBytes: number): Log {
  const { text } = log;
  if (text.length <= maxBytes) return log;
  const from = text.length - maxBytes;
  const nextLine = text.indexOf(NEWLINE, from - 1) + 1;
  const start = nextLine > 0 && nextLine - from < maxBytes / 2 ? nextLine : from;
  return { ...log, text: text.subarray(start), lacksStart: true };
}

/** At least as many records as the host's log file has for this text. */
export const recordsIn = (text: Buffer) =>
  linesOf(text).reduce((sum, line) => sum + Math.ceil(line.length / RECORD_BYTES), 0);

/** What a kubelet would answer, with a note wherever the answer reaches a cut. */
export function selectLines(log: LogText, options: LogOptions, wallMs: number): Buffer {
  const { tailLines = Infinity, sinceSeconds, sinceTime, timestamps, limitBytes } = options;
  const since = sinceSeconds ? wallMs - sinceSeconds * 1000 : Date.parse(sinceTime ?? '');
  const all = linesOf(log.text).map((line) => {
    const [stamp = ''] = STAMP.exec(line) ?? [];
    return { stamp, rest: line.slice(stamp.length) };
  });
  const chosen = all
    .slice(Math.max(all.length - tailLines, 0))
    .filter(({ stamp }) => !(Date.parse(stamp.trimEnd()) < since));
  const reachesStart = chosen.length === all.length && tailLines > all.length;
  if (log.lacksStart && reachesStart) chosen.unshift({ stamp: all[0]?.stamp ?? '', rest: START_NOTE });
  if (log.lacksEnd) {
    if (log.text.at(-1) !== NEWLINE && chosen.length > 0) chosen.push({ stamp: '', rest: '\n' });
    chosen.push({ stamp: all.at(-1)?.stamp ?? '', rest: END_NOTE });
  }
  const text = chosen.map(({ stamp, rest }) => (timestamps ? stamp + rest : rest)).join('');
  return Buffer.from(text, 'latin1').subarray(0, limitBytes);
}

/** In latin1, which gives back any bytes unchanged. */
const linesOf = (text: Buffer): string[] => text.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
