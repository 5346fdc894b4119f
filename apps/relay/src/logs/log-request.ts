import { LogOptions } from '@tender/contracts';
import { Refusal } from './refusal.js';

const UNSUPPORTED = new Map([
  ['exec', 'exec'],
  ['run', 'exec'],
  ['attach', 'attach'],
  ['portForward', 'port-forward'],
]);

export interface LogRequest {
  readonly namespace: string;
  readonly name: string;
  readonly options: LogOptions;
}

/** Reads a request as the kubelet does, or throws a `Refusal`. */
export function readLogRequest(method: string | undefined, target: string): LogRequest {
  const url = URL.parse(target, 'https://relay');
  const [, endpoint = '', namespace, name, container, ...rest] = url?.pathname.split('/') ?? [];
  const unsupported = UNSUPPORTED.get(endpoint);
  if (unsupported) throw new Refusal(400, `${unsupported} is not supported on lent hosts`);
  if (!url || endpoint !== 'containerLogs' || !namespace || !name || !container || rest.length > 0)
    throw new Refusal(404, 'a lent host serves only /containerLogs/NAMESPACE/POD/CONTAINER');
  if (method !== 'GET') throw new Refusal(405, 'logs are read with GET');
  return { namespace, name, options: readOptions(container, url.searchParams) };
}

function readOptions(container: string, query: URLSearchParams): LogOptions {
  const read = <Value>(name: string, convert: (text: string) => Value) => {
    const text = query.get(name);
    return text === null ? undefined : convert(text);
  };
  const flag = (text: string) => !/^(0|false)$/i.test(text);
  // The kubelet takes 64 bits, and so large a number means no limit either way.
  const count = (text: string) =>
    /^\d+$/.test(text) ? Math.min(Number(text), Number.MAX_SAFE_INTEGER) : NaN;
  const { data, error } = LogOptions.safeParse({
    container,
    follow: read('follow', flag),
    previous: read('previous', flag),
    timestamps: read('timestamps', flag),
    sinceSeconds: read('sinceSeconds', count),
    sinceTime: read('sinceTime', String),
    tailLines: read('tailLines', count),
    limitBytes: read('limitBytes', count),
  });
  if (error) throw new Refusal(400, `${error.issues[0]?.path.join('.')} is not valid`);
  if (data.sinceSeconds && data.sinceTime)
    throw new Refusal(400, 'at most one of sinceSeconds and sinceTime may be given');
  if ((query.get('stream') ?? 'All') !== 'All')
    throw new Refusal(400, 'a lent host cannot separate standard output from standard error');
  return data;
}
