import { sleep } from '@tender/async';
import { Cluster } from './actors/cluster.js';
import { Deployment } from './actors/deployment.js';
import { NAMESPACE, podOf } from './actors/pod-shapes.js';
import { Saboteur } from './actors/saboteur.js';
import { Workload } from './actors/workload.js';
import { keepChronicle } from './chronicle.js';
import type { Failure } from './engine/simulation.js';
import { connectBus } from './fakes/nats-connection.js';
import { Liveness } from './oracle/liveness.js';
import { Safety } from './oracle/safety.js';
import { SCHEDULER, type World } from './world.js';

const STORM_MS = [3000, 11_000] as const;
/** Twice the queue's longest backoff, which is what heals a lost message, and some time to spare. */
const SETTLE_MS = 150_000;
const CHECK_INTERVAL_MS = 500;
/**
 * The queue retries a new pod by itself after 1 s and after 3 s. Between the two, only a wake can bind it.
 * The first attempt may meet a service that still waits for a reply that the storm lost.
 */
const PROBE = { waitMs: 1100, withinMs: 1200, attempts: 2, restMs: 15_000 };

/** One run: a storm of work and faults, then a calm in which everything must come right. */
export class Scenario {
  private readonly safety: Safety;
  private readonly cluster: Cluster;
  private readonly deployment: Deployment;

  constructor(private readonly world: World) {
    const { sim, store } = world;
    keepChronicle(world);
    this.safety = new Safety(world);
    this.cluster = new Cluster(world, this.safety);
    store.create('namespaces', { metadata: { name: NAMESPACE } });
    for (let nodes = sim.dice.between(2, 4); nodes > 0; nodes--) this.cluster.addRandomNode();
    for (let hosts = sim.dice.one(0, 1, 1, 2); hosts > 0; hosts--) this.cluster.addHost();
    this.deployment = new Deployment(world);
    world.effectTaps.add((effect, scheduler) => {
      const ledger = this.deployment.replicas.values().find(({ process }) => process === sim.current);
      if (ledger) this.safety.checkDecision(effect, scheduler, ledger.kube.informedUpTo);
    });
  }

  async play(): Promise<void> {
    const { sim } = this.world;
    await this.storm();
    const failure = (await this.settle()) ?? (await this.probeWake());
    if (failure) sim.fail(failure.check, failure.detail);
    sim.end();
  }

  /** Faults come just after new pods, while claims are open, and more pods come just after the faults. */
  private async storm(): Promise<void> {
    const { sim, weather, api } = this.world;
    const { dice } = sim;
    const workload = new Workload(this.world, this.cluster);
    const saboteur = new Saboteur(this.world, this.deployment, this.cluster);
    const moment = () => sleep(dice.between(1, dice.one(30, 100, 500)));
    for (const until = dice.between(...STORM_MS); sim.now < until;) {
      if (dice.chance(0.3)) saboteur.delayBindings();
      if (dice.chance(0.25)) saboteur.slowDecisions();
      workload.submit();
      for (let turns = dice.between(2, 6); turns > 0; turns--) {
        await moment();
        if (dice.chance(0.3)) saboteur.strike();
        else workload.act();
      }
      await sleep(dice.between(100, 2000));
    }
    // By now some pods are too old to be claimed without a word in the Lease. A successor must still fence them.
    if (dice.chance(0.4)) {
      saboteur.delayBindings();
      this.cluster.addRandomNode();
      await sleep(dice.between(5, 100));
      saboteur.endTerm();
      workload.submit();
    }
    sim.trace?.('the faults stop');
    weather.calm();
    api.barred.clear();
  }

  private async settle(): Promise<Failure | undefined> {
    const { sim, weather, store, log } = this.world;
    const liveness = new Liveness(store, this.safety);
    const bus = connectBus(this.world, { url: '', schedulerName: SCHEDULER, clientName: 'oracle', log });
    const check = async () =>
      this.checkProcesses() ??
      this.cluster.hosts.map((host) => liveness.checkHost(host)).find(Boolean) ??
      liveness.checkPods() ??
      (await liveness.checkLedger(bus));
    for (let passes = 0, deadline = sim.now + SETTLE_MS; passes < 2;) {
      await sleep(Math.max(CHECK_INTERVAL_MS, weather.clearAt - sim.now));
      const failure = await check();
      if (failure && sim.now > deadline) return failure;
      passes = failure ? 0 : passes + 1;
    }
    sim.trace?.('all has settled');
    return undefined;
  }

  private checkProcesses(): Failure | undefined {
    const { deployment, cluster } = this;
    const [vacancy] = deployment.vacancies;
    if (vacancy) return { check: 'stranded', detail: `nobody runs the ${vacancy} service` };
    const stopping =
      deployment.replicas.values().find(({ stop }) => stop.signal.aborted)?.process ??
      cluster.hosts.find(({ executor }) => executor?.takeBack.signal.aborted);
    return stopping && { check: 'stranded', detail: `${stopping.name} does not stop` };
  }

  /** Backoff would bind a pod in the end, and so hide a ledger that wakes nobody. */
  private async probeWake(): Promise<Failure | undefined> {
    for (let attempt = 1; attempt <= PROBE.attempts; attempt++) {
      if (await this.isWoken(`probe${attempt}`)) return undefined;
      await sleep(PROBE.restMs);
    }
    return { check: 'wake', detail: `no pod is bound within ${PROBE.withinMs} ms of getting a node` };
  }

  private async isWoken(name: string): Promise<boolean> {
    const { store } = this.world;
    const selector = { [name]: 'true' };
    const shape = { app: name, cpu: 1, memoryMi: 1, priority: 1000, selector, tolerates: [name] };
    const { metadata } = store.create('pods', podOf(name, shape));
    await sleep(PROBE.waitMs);
    this.cluster.addNode(selector, [{ key: name, effect: 'NoSchedule' }]);
    for (let waited = 0; waited < PROBE.withinMs; waited += 100) {
      await sleep(100);
      if (store.get('pods', metadata)?.spec.nodeName) return true;
    }
    return false;
  }
}
