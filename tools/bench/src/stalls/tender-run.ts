import { natsCredsFile, Servers, type Nats } from '@tender/sandbox';
import type { Cluster } from '../cluster.js';
import { PauseMeter } from './pause-meter.js';

const NAME = 'tender';
const REQUEST_TIMEOUT_MS = 30_000;

/** One `tender up` under a pause meter. It is not among the cluster's servers, since its exit is a result. */
export class TenderRun {
  /** How it ended unasked, with the end of its log. */
  exit?: Error;
  readonly meter: PauseMeter;

  static async open(cluster: Cluster, name: string): Promise<TenderRun> {
    const servers = await Servers.open(cluster.servers.folder(name), { randomPorts: true });
    return new TenderRun(cluster, servers, await servers.port('http'));
  }

  private constructor(
    private readonly cluster: Cluster,
    private readonly servers: Servers,
    private readonly port: number,
  ) {
    this.meter = new PauseMeter(servers.folder('meter'));
    void servers.failed.then((error) => (this.exit = error));
    cluster.signal.addEventListener('abort', () => void this.kill());
  }

  /** Returns once each service leads or stands by. */
  start(bundle: string, nats: Nats, flags: readonly string[]): Promise<void> {
    return this.servers.start({
      name: NAME,
      program: process.execPath,
      args: [
        this.meter.nodeFlag,
        bundle,
        'up',
        `--data-dir=${this.servers.folder('data')}`,
        `--nats-url=${nats.url}`,
        `--nats-creds-file=${natsCredsFile(this.cluster.servers.dataDir)}`,
        `--http-port=${this.port}`,
        '--console-port=0',
        ...flags,
      ],
      checkReady: () => this.read('/readyz'),
    });
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    const pid = this.servers.pids[NAME];
    if (pid === undefined) throw this.exit ?? new Error('Tender is not running');
    process.kill(pid, signal);
  }

  kill(): Promise<void> {
    return this.servers.stop(undefined, 'SIGKILL');
  }

  /** How many claims the binder has finished with, by outcome. */
  async claimOutcomes(): Promise<Map<string, number>> {
    const samples = (await this.read('/metrics')).matchAll(
      /^tender_binder_bindings_total\{.*\boutcome="([^"]+)".*\} (\d+)/gm,
    );
    return new Map(samples.map(([, outcome = '', count]) => [outcome, Number(count)]));
  }

  private async read(path: string): Promise<string> {
    const signal = AbortSignal.any([this.cluster.signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]);
    const response = await fetch(`http://127.0.0.1:${this.port}${path}`, { signal });
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} says: ${text}`);
    return text;
  }
}
