import { aborted, msSince, now } from '@tender/async';
import { Reflector } from '@tender/kube';
import type { Namespace } from '@tender/kube-model';
import type { Leadership, ServiceContext } from '@tender/service';
import { LONG_AGO } from '@tender/time';
import { deleteLentPods } from './delete-lent-pods.js';
import { Discovery } from './discovery.js';
import { finalizeNamespace } from './finalize-namespace.js';
import { StockWrites } from './stock-writes.js';
import { TerminationQueue } from './termination-queue.js';

/** Runs while this process leads. A successor needs none of its state: every pass starts from the API server's. */
export async function runAsLeader(context: ServiceContext, leadership: Leadership): Promise<boolean> {
  const { kube, log, settings } = context;
  const signal = AbortSignal.any([context.signal, leadership.signal]);
  const discovery = new Discovery(kube, signal);
  const terminations = new TerminationQueue(context, signal, (pass) =>
    settings.replaceControllers ? finalizeNamespace(pass, discovery) : deleteLentPods(pass),
  );
  const stockWrites = new StockWrites();
  const warnOfStockWrite = stockWriteWarner(context);
  let listed = false;
  await new Reflector<Namespace>(kube, {
    path: '/api/v1/namespaces',
    log,
    signal,
    upsert(namespace) {
      terminations.observe(namespace);
      // What the first list shows may date from before the stock controller was turned off.
      if (stockWrites.observe(namespace) && listed && settings.replaceControllers)
        warnOfStockWrite(namespace);
    },
    remove(uid) {
      terminations.forget(uid);
      stockWrites.forget(uid);
    },
  }).synced;
  listed = true;
  context.setPhase('active');
  await aborted(signal);
  return true;
}

const WARNING_INTERVAL_MS = 60_000;

function stockWriteWarner({ log, meter }: ServiceContext) {
  const writes = meter.createCounter('tender_namespaces_stock_writes_total', {
    description: 'Writes of the stock namespace controller that were seen with --replace-controllers',
  });
  let warnedAt = LONG_AGO;
  return ({ metadata }: Namespace) => {
    writes.add(1);
    if (msSince(warnedAt) < WARNING_INTERVAL_MS) return;
    warnedAt = now();
    log.warn(
      { namespace: metadata.name },
      "kube-controller-manager's namespace controller is at work too: turn it off, or drop --replace-controllers",
    );
  };
}
