import { aborted, every, Notifier } from '@tender/async';
import { ClaimStream } from '@tender/bus';
import { MATCH, OFFERS, RECOVERED } from '@tender/contracts';
import { fencePod, messageOf } from '@tender/kube';
import { aboutPod, now, observe, type Leadership } from '@tender/service';
import { PodDirectory } from './inspect/pod-directory.js';
import { serveQuestions } from './inspect/serve-questions.js';
import { serveStats } from './inspect/serve-stats.js';
import { Ledger } from './ledger.js';
import { MatchDesk } from './match-desk.js';
import { Outbox } from './outbox.js';
import { Recovery } from './recovery.js';
import type { OffersContext } from './settings.js';
import { sendWakes } from './waker.js';
import { startWatches } from './watches.js';

const STUCK_CHECK_MS = 500;
const TICK_MS = 250;
const MAX_FENCES_AT_ONCE = 128;
/** How long a shutdown waits for open claims, to spare the successor the fencing. */
const DRAIN_MS = 2000;

/** One term of the offers service: recover, then match. It returns true after a clean stop. */
export async function runAsLeader(context: OffersContext, leadership: Leadership): Promise<boolean> {
  const { bus, log, settings } = context;
  const ledger = new Ledger({
    ...settings,
    policy: { pool: settings.nodeSelector, profile: settings.profile },
  });
  const directory = new PodDirectory();
  const changed = new Notifier();
  const stream = new ClaimStream(bus);
  const recovered = await new Recovery(context, leadership, stream).run(() =>
    startWatches(context, ledger, directory, leadership.signal, () => changed.notify()),
  );
  if (!recovered) return false;
  directory.markListed();
  log.info({ epoch: leadership.epoch, nodes: ledger.cluster.nodes.size }, 'recovered');

  const serving = AbortSignal.any([context.signal, leadership.signal]);
  const outbox = new Outbox(stream, leadership.epoch, log, leadership.signal);
  const desk = new MatchDesk(context, leadership, ledger, outbox, changed);
  desk.resumeGangs();
  bus.serve(MATCH, serving, async (request, parent) => ({
    verdicts: await desk.answer(request, parent).finally(() => changed.notify()),
  }));
  const books = { ledger, directory, schedulerName: settings.schedulerName };
  serveQuestions(bus, books, serving);
  serveStats(bus, books, leadership.epoch, serving);
  bus.subscribe(OFFERS, serving, (news) => {
    ledger.offers.hear(news, now());
    changed.notify();
  });
  every(TICK_MS, serving, () => {
    ledger.tick(now());
    changed.notify();
  });
  fenceStuckClaims(context, ledger, leadership.signal);
  observeLedger(context, ledger, leadership.signal);
  bus.publish(RECOVERED, { epoch: leadership.epoch });
  context.setPhase('active');

  await Promise.race([aborted(serving), outbox.streamLost(), sendWakes(bus, ledger, changed, serving)]);
  if (!context.signal.aborted) return false;
  const until = now() + DRAIN_MS;
  while (ledger.claims.open.size > 0 && leadership.holds() && now() < until)
    await changed.wait(100, leadership.signal);
  return ledger.claims.open.size === 0;
}

function fenceStuckClaims({ kube, log, meter }: OffersContext, ledger: Ledger, signal: AbortSignal): void {
  const fences = meter.createCounter('tender_offers_stuck_claims_total', {
    description: 'Claims that were fenced at their deadline',
  });
  let underWay = 0;
  every(STUCK_CHECK_MS, signal, () => {
    for (const { pod, reason } of ledger.claims.takeLapsed(MAX_FENCES_AT_ONCE - underWay, now())) {
      log.warn(aboutPod(pod), `fencing a stuck claim: ${reason}`);
      fences.add(1);
      underWay++;
      void fencePod(kube, pod, { reason, signal })
        .catch((error: unknown) => log.warn(aboutPod(pod), `could not fence: ${messageOf(error)}`))
        .finally(() => underWay--);
    }
  });
}

function observeLedger({ meter }: OffersContext, ledger: Ledger, signal: AbortSignal): void {
  observe(meter, signal, [
    {
      name: 'tender_offers_nodes',
      description: 'Nodes in the ledger',
      read: (report) => report(ledger.cluster.nodes.size),
    },
    {
      name: 'tender_offers_open_claims',
      description: 'Claims that are not yet bound',
      read: (report) => report(ledger.claims.open.size),
    },
    {
      name: 'tender_offers_waiting_pods',
      description: 'Pods that fit nowhere',
      read: (report) => report(ledger.waiting.size),
    },
  ]);
}
