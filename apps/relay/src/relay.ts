import { HostLines } from '@tender/bus';
import { BEAT, BODY, BODY_CHUNK_BYTES, podOfTask, REPORT, WANTED, type HostReport } from '@tender/contracts';
import type { EventRecorder } from '@tender/kube';
import { hasEnded } from '@tender/kube-model';
import { now, type Leadership } from '@tender/service';
import { hostAddressOf } from './addresses.js';
import { PodBodies } from './bodies/index.js';
import { complaintAbout } from './complaint.js';
import { custodyOf } from './custody.js';
import type { Fleet } from './fleet.js';
import type { Host } from './host.js';
import { Launcher } from './launcher.js';
import { serveLogs } from './logs/index.js';
import { NodeKeeper } from './node-keeper.js';
import { OfferBoard } from './offer-board.js';
import { PodWriter } from './pod-writer.js';
import type { RelayContext } from './settings.js';
import { wantedOf } from './wanted-set.js';
import { Withdrawals } from './withdrawals.js';

/** Lower than any set that a host has had, so it changes nothing there. But it is answered with a report. */
const PROBE = { number: { epoch: 0, counter: 0 }, launches: [], pods: [] };

/** Connects a recovered fleet to its hosts, the API server and the ledger. */
export class Relay {
  readonly offers: OfferBoard;
  readonly launcher: Launcher;
  private readonly withdrawals: Withdrawals;
  private readonly lines: HostLines;
  private readonly bodies: PodBodies;
  private readonly pods: PodWriter;
  private nodes?: NodeKeeper;
  private readonly behind = new Set<Host>();
  private readonly announced = new WeakMap<Host, string>();

  constructor(
    private readonly context: RelayContext,
    private readonly fleet: Fleet,
    events: EventRecorder,
    private readonly signal: AbortSignal,
    leadership: Leadership,
  ) {
    const { bus, kube, log, settings } = context;
    this.offers = new OfferBoard(bus);
    this.withdrawals = new Withdrawals(context, fleet, signal);
    this.launcher = new Launcher(fleet, this.offers, this.withdrawals, signal);
    this.bodies = new PodBodies({
      kube,
      log,
      signal,
      settings,
      onChange: (uid) => this.touch(fleet.hostOfPod(uid)),
    });
    this.pods = new PodWriter(
      context,
      fleet,
      events,
      (uid) => this.bodies.get(uid)?.problem,
      signal,
      () => leadership.confirm(),
    );
    this.lines = new HostLines(bus, signal, {
      admits: (node) => !!fleet.hosts.get(node)?.invitation,
      onBad: (node, problem) => this.withHost(node, (host) => this.hearNonsense(host, problem)),
    });
  }

  async open(): Promise<void> {
    const { context, lines, signal } = this;
    const { kube, log, settings } = context;
    const logs = await serveLogs({
      kube,
      log,
      signal,
      settings,
      lines,
      find: (namespace, name) => this.findTask(namespace, name),
    });
    this.nodes = new NodeKeeper(context, this.fleet, { ...settings, logs }, signal);
    lines.subscribe(BEAT, (node, beat) =>
      this.withHost(node, (host) => host.hearBeat(beat) && this.prompt(host)),
    );
    lines.subscribe(REPORT, (node, report) => this.withHost(node, (host) => this.hearReport(host, report)));
    lines.serve(BODY, (node, request) => this.chunkOf(node, request));
  }

  /** Brings everything into line with what has changed about these hosts. */
  review(hosts: readonly Host[]): void {
    for (const host of hosts) {
      try {
        this.reviewHost(host);
      } catch (err) {
        this.context.log.error({ err, node: host.node }, 'could not handle a lent host');
      }
    }
    this.offers.sendChanges();
  }

  tick(): void {
    this.nodes?.renewLeases();
    this.withdrawals.checkDue();
  }

  forgetPod(uid: string): void {
    this.bodies.forget(uid);
    this.pods.forget(uid);
  }

  private reviewHost(host: Host): void {
    this.trackBodies(host);
    this.pods.review(host);
    host.source.review?.(now());
    const offer = host.source.offerOf(host, this.nodes?.review(host) ?? false, now());
    this.offers.set(host.node, offer, !!host.object);
    this.sendSet(host);
    this.launcher.review(host);
    // Offers that are spent come and go all the time.
    if (!host.source.spendsOffers) this.announce(host, typeof offer === 'string' ? offer : 'offers its room');
  }

  private hearReport(host: Host, report: HostReport): void {
    if (host.hearReport(report, now())) this.fleet.touch(host);
    else if (host.doubts(report)) this.prompt(host);
  }

  private hearNonsense(host: Host, problem: string): void {
    host.troubles.message = `the relay cannot read its messages: ${problem}`;
    this.prompt(host);
  }

  private prompt(host: Host): void {
    this.behind.add(host);
    this.fleet.touch(host);
  }

  private sendSet(host: Host): void {
    const asked = this.behind.delete(host);
    if (host.contact !== 'live') {
      // A real set, made without knowing the host's tasks, would kill those that wait for their Binding.
      if (asked)
        this.lines.publish(host.node, WANTED, {
          ...PROBE,
          question: host.question,
          complaint: complaintAbout(host),
        });
      return;
    }
    const content = wantedOf(host, (uid) => this.bodies.get(uid)?.body?.hash);
    if (host.renumber(content) || asked)
      this.lines.publish(host.node, WANTED, { number: host.number, ...content });
  }

  private trackBodies(host: Host): void {
    const loan = host.source.roomOf(host) ?? host.report?.loan;
    const hostIP = hostAddressOf(host);
    for (const [uid, pod] of host.pods) {
      const custody = custodyOf(host, pod);
      if (hasEnded(pod) || custody.kind === 'foreign' || custody.task?.state === 'ended')
        this.bodies.forget(uid);
      else if (loan && custody.kind === 'launched' && custody.task)
        this.bodies.track(pod, { ports: custody.record.ports, hostIP, loan });
    }
  }

  private chunkOf(node: string, { id, hash, offset }: { id: string; hash: string; offset: number }) {
    const { uid } = podOfTask(id);
    const body = this.fleet.hostOfPod(uid)?.node === node ? this.bodies.get(uid)?.body : undefined;
    if (body?.hash !== hash) return 'this host has no such pod with that hash';
    return {
      data: body.bytes.toString('base64', offset, offset + BODY_CHUNK_BYTES),
      total: body.bytes.length,
    };
  }

  private findTask(namespace: string, name: string) {
    for (const host of this.fleet.hosts.values()) {
      const pod = host.pods
        .values()
        .find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
      const custody = pod && custodyOf(host, pod);
      if (pod && custody && custody.kind !== 'foreign' && custody.task)
        return { node: host.node, taskId: custody.task.id, pod };
    }
    return undefined;
  }

  private announce(host: Host, state: string): void {
    if (!host.report || this.announced.get(host) === state) return;
    this.announced.set(host, state);
    this.context.log.info({ node: host.node }, `the lent host ${state}`);
  }

  private withHost(node: string, act: (host: Host) => unknown): void {
    const host = this.fleet.hosts.get(node);
    if (host) act(host);
  }

  private touch(host: Host | undefined): void {
    if (host) this.fleet.touch(host);
  }
}
