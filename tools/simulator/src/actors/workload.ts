import { NAMES } from '@tender/contracts';
import { hasEnded, type Pod } from '@tender/kube-model';
import { applyPatch } from '../fakes/patch.js';
import type { World } from '../world.js';
import type { Cluster } from './cluster.js';
import { podOf, randomShape, TAINT, type Shape } from './pod-shapes.js';

/** What users and operators do to the cluster. */
export class Workload {
  private readonly shapes = new Map<string, Shape>();
  private groups = 0;

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
  ) {}

  act(): void {
    const { dice } = this.world.sim;
    const action = dice.one(
      'submit',
      'submit',
      'edit',
      'edit',
      'recreate',
      'finish',
      'clear',
      'clear',
      'changeNode',
    );
    this[action]();
  }

  /** A group of like pods, which may be a gang. */
  submit(): void {
    const { sim, api } = this.world;
    const { dice } = sim;
    const app = `app${this.groups++}`;
    const count = dice.between(1, 4);
    const gangSize =
      count > 1 && dice.chance(0.4) ? dice.one(count, count, count, count - 1, count + 1) : undefined;
    const shape = randomShape(
      dice,
      app,
      `app${dice.between(Math.max(this.groups - 4, 0), this.groups)}`,
      gangSize,
    );
    sim.trace?.(`submits ${count} of ${JSON.stringify(shape)}`);
    if (dice.chance(gangSize ? 0.35 : 0.05)) api.barred.add(`${app}-0`);
    for (let index = 0; index < count; index++) {
      this.shapes.set(`${app}-${index}`, shape);
      this.create(`${app}-${index}`);
    }
  }

  edit(): void {
    const { sim, store } = this.world;
    const pod = this.pick(({ spec }) => !spec.nodeName);
    if (!pod) return;
    const { annotations = {}, generation = 0 } = pod.metadata;
    const tolerations = [...(pod.spec.tolerations ?? []), { key: TAINT.key, operator: 'Exists' }];
    // The members of a gang stay alike, so that the oracle can tell whether it fits.
    const patch =
      NAMES.gangAnnotation in annotations || sim.dice.chance(0.6)
        ? { metadata: { annotations: { edited: String(sim.now) } } }
        : { metadata: { generation: generation + 1 }, spec: { tolerations } };
    sim.count('pods edited');
    store.put('pods', applyPatch(pod, patch));
  }

  /** Another pod under the same name, as a StatefulSet makes. */
  recreate(): void {
    const { sim, api } = this.world;
    const pending = sim.dice.chance(0.6);
    const pod = this.pick(({ spec }) => !spec.nodeName === pending);
    if (!pod) return;
    sim.count('pods recreated');
    api.deletePod(pod, 0);
    this.create(pod.metadata.name);
  }

  finish(): void {
    const own = new Set(this.cluster.ownNodes.map(({ metadata }) => metadata.name));
    const pod = this.pick((one) => own.has(one.spec.nodeName ?? '') && !hasEnded(one));
    const phase = pod?.metadata.annotations?.[NAMES.gangAnnotation] ? 'Failed' : 'Succeeded';
    if (pod) this.world.store.put('pods', applyPatch(pod, { status: { phase } }));
  }

  /** Deletes a whole group, which makes room for the next. */
  clear(): void {
    const { sim, store, api } = this.world;
    const app = this.pick(() => true)?.metadata.labels?.app;
    for (const pod of store.list('pods').filter(({ metadata }) => metadata.labels?.app === app)) {
      sim.count('pods deleted');
      api.deletePod(pod);
    }
  }

  changeNode(): void {
    const { sim, store } = this.world;
    const node = sim.dice.among(this.cluster.ownNodes);
    const change = sim.dice.one('add', 'remove', 'taint', 'cordon');
    sim.count('node changes');
    if (!node || change === 'add') return this.cluster.addRandomNode();
    if (change === 'remove') return store.remove('nodes', node.metadata);
    const spec =
      change === 'taint'
        ? { taints: node.spec?.taints?.length ? [] : [TAINT] }
        : { unschedulable: !node.spec?.unschedulable };
    store.put('nodes', applyPatch(node, { spec }));
  }

  private create(name: string): void {
    const shape = this.shapes.get(name);
    if (shape) this.world.store.create('pods', podOf(name, shape));
  }

  private pick(among: (pod: Pod) => boolean): Pod | undefined {
    return this.world.sim.dice.among(this.world.store.list('pods').filter(among));
  }
}
