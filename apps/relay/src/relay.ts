import { now } from '@tender/async';
import { HostBus } from '@tender/bus';
import {
  BEAT,
  BODY,
  BODY_CHUNK_BYTES,
  podOfTask,
  REPORT,
  WANTED,
  type HostReport,
  type TimedBeat,
} from '@tender/contracts';
import type { EventRecorder } from '@tender/kube';
import { hasEnded } from '@tender/kube-model';
import type { Leadership } from '@tender/service';
import { PodBodies } from './bodies/index.js';
import { addressProblemOf, hostAddressOf } from './hosts/addresses.js';
import type { HostCache } from './hosts/host-cache.js';
import type { Host } from './hosts/host.js';
import { observeLoanEnd } from './hosts/loan-end.js';
import { OfferPublisher } from './hosts/offer-publisher.js';
import { unusableReasonOf } from './hosts/unusable-reason.js';
import { wantedOf } from './hosts/wanted-set.js';
import { locateLog, LogKeeper, LogStreams, serveLogs } from './logs/index.js';
import { isEndedNode } from './nodes/ended-node.js';
import { NodeController } from './nodes/node-controller.js';
import { AtMostOnceTracker } from './pods/at-most-once-tracker.js';
import { DaemonPods } from './pods/daemon-pods.js';
import { Launcher } from './pods/launcher.js';
import { PodWriter } from './pods/pod-writer.js';
import { StaleLaunches } from './pods/stale-launches.js';
import { ownershipOf } from './pods/task-ownership.js';
import type { RelayContext } from './settings.js';

/** Lower than any set that a host has had, so it changes nothing there. But it is answered with a report. */
const PROBE = { number: { epoch: 0, counter: 0 }, launches: [], pods: [] };
const OTHER_MACHINE =
  'pods that must not run twice may still run on the machine or data folder that was this host before. ' +
  'This one takes over when that loan has run out, or when the Node is declared out of service';

/** Connects a synced HostCache to the hosts, the API server and the ledger. */
export class Relay {
  readonly offers: OfferPublisher;
  readonly launcher: Launcher;
  private readonly staleLaunches: StaleLaunches;
  private readonly hostBus: HostBus;
  private readonly bodies: PodBodies;
  private readonly pods: PodWriter;
  private readonly atMostOnce: AtMostOnceTracker;
  private readonly daemonPods: DaemonPods;
  private nodes?: NodeController;
  logs?: LogKeeper;
  private readonly needResend = new Set<Host>();
  private readonly loggedStates = new WeakMap<Host, string>();

  constructor(
    private readonly context: RelayContext,
    private readonly cache: HostCache,
    events: EventRecorder,
    private readonly signal: AbortSignal,
    leadership: Leadership,
  ) {
    const { bus, kube, log, settings } = context;
    this.offers = new OfferPublisher(bus);
    this.staleLaunches = new StaleLaunches(context, cache, signal);
    this.launcher = new Launcher(cache, this.offers, this.staleLaunches, signal);
    this.bodies = new PodBodies({
      kube,
      log,
      signal,
      settings,
      onChange: (uid) => this.markChanged(cache.hostOfPod(uid)),
    });
    this.pods = new PodWriter(
      context,
      cache,
      events,
      (uid) => this.bodies.get(uid)?.problem,
      signal,
      () => leadership.confirm(),
    );
    this.atMostOnce = new AtMostOnceTracker(context, cache);
    this.daemonPods = new DaemonPods(context, cache, signal);
    this.hostBus = new HostBus(bus, signal, {
      admits: (node) => !!cache.hosts.get(node)?.invitation,
      onInvalidMessage: (node, problem) =>
        this.withHost(node, (host) => this.onInvalidMessage(host, problem)),
    });
  }

  async open(): Promise<void> {
    const { context, hostBus, signal } = this;
    const { kube, log, settings } = context;
    await this.atMostOnce.start(signal);
    this.daemonPods.start();
    const streams = new LogStreams(hostBus);
    const keeper = (this.logs = new LogKeeper({ kube, log, signal, settings }, this.cache, streams));
    keeper.start();
    const logs = await serveLogs({
      kube,
      log,
      signal,
      settings,
      streams,
      find: (namespace, name) =>
        locateLog(this.cache.hosts.values(), { namespace, name }, (pod) => keeper.awaits(pod)),
      readKept: (pod, options) => keeper.read(pod, options),
    });
    this.nodes = new NodeController(context, this.cache, { ...settings, logs }, signal);
    hostBus.subscribe(BEAT, (node, beat) => this.withHost(node, (host) => this.observeBeat(host, beat)));
    hostBus.subscribe(REPORT, (node, report) =>
      this.withHost(node, (host) => this.observeReport(host, report)),
    );
    hostBus.serve(BODY, (node, request) => this.chunkOf(node, request));
  }

  /** Reconciles the pods, Node, offer and wanted set of each of these hosts. */
  reconcile(hosts: readonly Host[]): void {
    for (const host of hosts) {
      try {
        this.reconcileHost(host);
      } catch (err) {
        this.context.log.error({ err, node: host.node }, 'could not handle a lent host');
      }
    }
    this.offers.sendChanges();
  }

  tick(): void {
    this.nodes?.renewLeases();
    this.staleLaunches.checkDue();
    this.atMostOnce.tick();
  }

  forgetPod(uid: string): void {
    this.bodies.forget(uid);
    this.pods.forget(uid);
    this.logs?.forget(uid);
  }

  private reconcileHost(host: Host): void {
    this.atMostOnce.reconcile(host);
    this.daemonPods.reconcile(host);
    this.trackBodies(host);
    this.pods.reconcile(host);
    this.logs?.reconcile(host);
    host.source.reconcile?.(now());
    const offer = host.source.offerOf(host, this.nodes?.reconcile(host) ?? false, now());
    const entry = typeof offer === 'string' ? offer : { ...offer, addressProblem: addressProblemOf(host) };
    this.offers.set(host.node, entry, !!host.object && !isEndedNode(host.object));
    this.sendSet(host);
    this.launcher.reconcile(host);
    // Mesos offers come and go all the time, and would flood the log.
    if (!host.source.spendsOffers) this.logState(host, typeof offer === 'string' ? offer : 'offers its room');
  }

  private observeBeat(host: Host, beat: TimedBeat): void {
    if (host.observeBeat(beat)) this.resendSet(host);
    if (observeLoanEnd(host, beat, Date.now())) this.cache.markChanged(host);
  }

  private observeReport(host: Host, report: HostReport): void {
    if (host.observeReport(report, now())) this.cache.markChanged(host);
    else if (host.mayBeStale(report)) this.resendSet(host);
    observeLoanEnd(host, report, Date.now());
  }

  private onInvalidMessage(host: Host, problem: string): void {
    host.errors.message = `the relay cannot read its messages: ${problem}`;
    this.resendSet(host);
  }

  private resendSet(host: Host): void {
    this.needResend.add(host);
    this.cache.markChanged(host);
  }

  private sendSet(host: Host): void {
    const asked = this.needResend.delete(host);
    if (host.contact !== 'live') {
      // A real set, made without knowing the host's tasks, would kill those that wait for their Binding.
      if (asked)
        this.hostBus.publish(host.node, WANTED, {
          ...PROBE,
          question: host.question,
          complaint: unusableReasonOf(host) ?? (host.refusesOtherAgent ? OTHER_MACHINE : undefined),
        });
      return;
    }
    const content = wantedOf(
      host,
      (uid) => this.bodies.get(uid)?.body?.hash,
      (pod) => !!this.logs?.awaits(pod),
    );
    if (host.renumber(content) || asked)
      this.hostBus.publish(host.node, WANTED, { number: host.number, ...content });
  }

  private trackBodies(host: Host): void {
    const loan = host.source.nodeTemplateOf(host) ?? host.report?.loan;
    const hostIP = hostAddressOf(host);
    for (const [uid, pod] of host.pods) {
      const ownership = ownershipOf(host, pod);
      if (hasEnded(pod) || ownership.kind === 'foreign' || ownership.task?.state === 'ended')
        this.bodies.forget(uid);
      else if (loan && ownership.kind === 'launched' && ownership.task)
        this.bodies.track(pod, {
          ports: ownership.task.ports ?? ownership.record.ports,
          hostIP,
          loan,
          isOnHost: !!ownership.task.status,
        });
    }
  }

  private chunkOf(node: string, { id, hash, offset }: { id: string; hash: string; offset: number }) {
    const { uid } = podOfTask(id);
    const body = this.cache.hostOfPod(uid)?.node === node ? this.bodies.get(uid)?.body : undefined;
    if (body?.hash !== hash) return 'this host has no such pod with that hash';
    return {
      data: body.bytes.toString('base64', offset, offset + BODY_CHUNK_BYTES),
      total: body.bytes.length,
    };
  }

  private logState(host: Host, state: string): void {
    if (!host.report || this.loggedStates.get(host) === state) return;
    this.loggedStates.set(host, state);
    this.context.log.info({ node: host.node }, `the lent host ${state}`);
  }

  private withHost(node: string, act: (host: Host) => unknown): void {
    const host = this.cache.hosts.get(node);
    if (host) act(host);
  }

  private markChanged(host: Host | undefined): void {
    if (host) this.cache.markChanged(host);
  }
}
