import { sleep } from '@tender/async';
import type { Ambusher, Mischief } from './actors/ambusher.js';
import type { Cluster } from './actors/cluster.js';
import { LEASE_MS, type Deployment, type Replica } from './actors/deployment.js';
import type { Want } from './actors/device-shapes.js';
import { podOf, type Shape } from './actors/pod-shapes.js';
import type { ApiRequest } from './fakes/api-server.js';
import { refusalOrResult } from './fakes/kube-client.js';
import { applyPatch } from './fakes/patch.js';
import { stepOf, type ProtocolStep } from './fakes/protocol-steps.js';
import type { Key } from './fakes/store.js';
import { comesTrue, shapeFor } from './probes.js';
import { DEVICE_SEEDS, type World } from './world.js';

/** The name of their node, and the model of its GPUs. */
const RARE = 'rare';
const WITHIN_MS = 1200;
/** Long enough for a new leader to place a pod. */
const TAKEOVER_MS = 2 * LEASE_MS;

/** Races for the devices of one node, once all has settled. Each needs several faults to meet. */
export class DeviceProbes {
  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
    private readonly deployment: Deployment,
    private readonly ambusher: Ambusher,
  ) {}

  /** Seeds take them in turn, so that a short batch has them all. */
  async stageOne(): Promise<void> {
    const stages = [
      () => this.stageLateWrite('mark', 'edit claim'),
      () => this.stageLateWrite('mark', 'end term'),
      () => this.stageLateWrite('allocation', 'delete pod'),
      () => this.stageInheritedAllocation(),
      () => this.stageDeposedLeader('own'),
      () => this.stageDeposedLeader('shared'),
      () => this.stageFailedBinding(),
      () => this.stageLateVoiding(),
      () => this.stageSlowDeallocation(),
    ];
    await stages[(this.world.sim.seed / DEVICE_SEEDS) % stages.length]?.();
  }

  /** A write for the only device is on its way, and a pod of higher priority wants that device. */
  private async stageLateWrite(step: ProtocolStep, mischief: Mischief): Promise<void> {
    this.world.sim.count(`late ${step}s staged: ${mischief}`);
    this.addNode(1);
    this.ambusher.lay(step, mischief === 'end term' ? TAKEOVER_MS : WITHIN_MS, mischief);
    this.create('first', 'own');
    await this.sprung();
    this.create('second', 'own', { priority: 2000 });
  }

  /**
   * The same across a takeover. The first pod then fits nowhere and the voiding of its mark is slow, so that only the
   * inherited mark keeps the device from the second.
   */
  private async stageInheritedAllocation(): Promise<void> {
    const { sim, store } = this.world;
    sim.count('late allocations staged: end term');
    const node = this.addNode(1);
    const label = (value: string) => {
      const current = store.get('nodes', node);
      if (current) store.put('nodes', applyPatch(current, { metadata: { labels: { first: value } } }));
    };
    label('true');
    this.ambusher.lay('allocation', TAKEOVER_MS, 'end term');
    this.create('first', 'own', { selector: { first: 'true' } });
    await this.sprung();
    label('false');
    this.ambusher.lay('voiding', TAKEOVER_MS);
    this.create('second', 'own', { priority: 2000 });
  }

  /** A Binding fails after the allocation, and the pod then fits nowhere. */
  private async stageFailedBinding(): Promise<void> {
    this.world.sim.count('failed Bindings staged');
    const node = this.addNode(1);
    this.ambusher.lay('Binding', WITHIN_MS);
    const pod = this.create('first', 'own');
    await this.sprung();
    await this.turnAway(pod, node);
  }

  /** The voiding of a mark lands after the claim has been allocated another device, and that Binding fails too. */
  private async stageLateVoiding(): Promise<void> {
    const { sim, traps, api } = this.world;
    sim.count('late voidings staged');
    const node = this.addNode(2);
    let voiding: ApiRequest | undefined;
    this.ambusher.lay('allocation', WITHIN_MS, 'edit pod');
    // As if the first try were still on its way, and a second had got through.
    traps.add((request, process) => {
      if (stepOf(request, process) === 'voiding') voiding ??= request;
      return 0;
    });
    this.ambusher.lay('voiding', 300);
    const first = this.create('first', 'own');
    await comesTrue(() => !!voiding, WITHIN_MS);
    this.cordon(node, true);
    this.create('second', 'own', { priority: 2000 });
    await sleep(500);
    traps.clear();
    for (let pods = 2; pods > 0; pods--) this.ambusher.lay('Binding', WITHIN_MS);
    this.cordon(node, false);
    await this.sprung();
    refusalOrResult(() => voiding && api.handle(voiding));
    await this.turnAway(first, node);
  }

  /** The victim has gone, but its device has yet to return. That is no reason to take the other victim. */
  private async stageSlowDeallocation(): Promise<void> {
    this.world.sim.count('victims with devices staged');
    this.addNode(2);
    await this.bound(this.create('first', 'own', { priority: 1 }));
    await this.bound(this.create('second', 'template', { priority: 2 }));
    this.create('third', 'own');
  }

  /**
   * A leader has lost its Lease, and does not know it yet. It sees a reservation for a pod that it has not claimed,
   * and takes it back. The new leader does not see that reservation, and so places the pod again.
   */
  private async stageDeposedLeader(source: 'own' | 'shared'): Promise<void> {
    const { sim, traps } = this.world;
    const [old] = this.deployment.active('offers');
    if (!old) return;
    sim.count(`deposed leaders staged with ${source} claims`);
    const node = this.addNode(1);
    if (source === 'shared') await this.bound(this.create('sharer', source));
    this.cordon(node, true);
    await sleep(100);
    this.stall(old, 'nodes');
    traps.add(({ path }, process) => (process === old.process && path.includes('/leases') ? LEASE_MS : 0));
    const heir = this.deployment.start('offers', old.place);
    await comesTrue(() => heir.phase === 'active', WITHIN_MS);
    if (source === 'shared') this.stall(heir, 'resourceclaims');
    this.cordon(node, false);
    this.ambusher.lay('reservation', 20);
    this.ambusher.lay('Binding', 300);
    if (source === 'shared') this.ambusher.lay('release', LEASE_MS - 500);
    this.create('first', source);
    await sleep(LEASE_MS);
  }

  /** Fails the Binding that is on its way, and leaves the pod no node. */
  private async turnAway(key: Key, node: Key): Promise<void> {
    const { store } = this.world;
    this.cordon(node, true);
    await sleep(100);
    const pod = store.get('pods', key);
    if (pod) store.put('pods', pod);
  }

  private stall({ kube }: Replica, kind: string): void {
    const { sim, weather } = this.world;
    const watch = kube.watches.get(kind);
    if (watch) watch.busyUntil = sim.now + weather.holdUp(LEASE_MS);
  }

  private addNode(gpus: number): Key {
    const taints = [{ key: RARE, effect: 'NoSchedule' }];
    return this.cluster.addNode({ [RARE]: 'true' }, taints, Array<string>(gpus).fill(RARE));
  }

  private cordon(key: Key, unschedulable: boolean): void {
    const { store } = this.world;
    const node = store.get('nodes', key);
    if (node) store.put('nodes', applyPatch(node, { spec: { unschedulable } }));
  }

  private create(name: string, source: Want['source'], more?: Partial<Shape>): Key {
    const wants = [{ className: 'gpu', count: 1, model: RARE, source } as const];
    return this.world.store.create('pods', podOf(name, { ...shapeFor(RARE, 1), wants, ...more })).metadata;
  }

  private bound(pod: Key): Promise<boolean> {
    return comesTrue(() => !!this.world.store.get('pods', pod)?.spec.nodeName, WITHIN_MS);
  }

  private sprung(): Promise<boolean> {
    return comesTrue(() => this.world.traps.size === 0, WITHIN_MS);
  }
}
