import { numbered, type TenderProcess } from '@tender/harness';
import { Load } from './load.js';
import { formatTable, seconds } from './report.js';
import { LEADERS, type Leader, type Stage } from './stage.js';
import { PODS_PATH } from './witness.js';
import { oversizedPod } from './workload.js';

const CREATORS = 16;
const TARGET_SECONDS = { clean: 2, crash: 20 };

type Ending = keyof typeof TARGET_SECONDS;
export type TakeoverReport = Awaited<ReturnType<typeof measureTakeovers>>;

/** Stops each leader cleanly and then kills it, with pods pending that fit nowhere. */
export async function measureTakeovers(stage: Stage, pending: number, progress: (line: string) => void) {
  const load = new Load(stage);
  progress(`creating ${pending} pending pods`);
  const names = numbered('pending-', pending).values();
  const create = async () => {
    for (const name of names)
      await stage.kube.create(PODS_PATH, oversizedPod(name), { signal: stage.signal });
  };
  await Promise.all(Array.from({ length: CREATORS }, create));
  await stage.until('every pending pod says why it waits', async () => {
    const queue = await stage.busiest('queue');
    return ((await queue.metric('tender_queue_events_total')) ?? 0) >= pending;
  });
  const takeovers = [];
  for (const service of LEADERS) {
    for (const ending of ['clean', 'crash'] as const) {
      progress(`${service}: ${ending}`);
      await load.canary('lent');
      takeovers.push(await measure(stage, load, service, ending));
      await stage.untilReady([stage.start(service)]);
    }
  }
  return { format: 1, pending, takeovers };
}

async function measure(stage: Stage, load: Load, service: Leader, ending: Ending) {
  const leader = await stage.busiest(service);
  const [standby] = stage.all(service).filter((one) => one !== leader);
  const said = standby?.output.length;
  const from = performance.now();
  const stopped = stage.stop(leader, ending === 'clean' ? 'SIGTERM' : 'SIGKILL');
  // From then on it takes no new pod, so the Binding is its successor's work.
  await stage.until(
    'the leader is stopping',
    () => !!leader.exit || leader.output.includes('"msg":"stopping"'),
  );
  const [boundAt] = await Promise.all([load.canary(service === 'relay' ? 'lent' : 'nodes'), stopped]);
  const totalSeconds = (boundAt - from) / 1000;
  const fenceSeconds = standby && fencingOf(standby, said);
  // A clean stop has no allowance for fencing.
  const targetSeconds = TARGET_SECONDS[ending] + (ending === 'crash' ? (fenceSeconds ?? 0) : 0);
  return { service, ending, totalSeconds, fenceSeconds, targetSeconds, met: totalSeconds <= targetSeconds };
}

/** From the listing of the pending pods to the last fence, by the process's own log. */
function fencingOf({ output }: TenderProcess, since = 0): number | undefined {
  const timeOf = (step: string) =>
    new RegExp(`"time":(\\d+).*"recovering: ${step}`).exec(output.slice(since))?.[1];
  const [start, end] = [timeOf('listing the pending pods'), timeOf('listing the cluster')];
  return start && end ? (Number(end) - Number(start)) / 1000 : undefined;
}

export function formatTakeovers({ pending, takeovers }: TakeoverReport): string {
  const table = formatTable([
    ['Leader', 'End', 'To the first Binding', 'Of that, fencing', 'Target', 'Met'],
    ...takeovers.map(({ service, ending, totalSeconds, fenceSeconds, targetSeconds, met }) => [
      service,
      ending,
      seconds(totalSeconds),
      seconds(fenceSeconds),
      seconds(targetSeconds),
      met ? 'yes' : 'NO',
    ]),
  ]);
  return `${table}\n\n${pending} pods were pending.`;
}
