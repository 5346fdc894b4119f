import {
  Dice,
  container,
  node,
  readiness,
  readyPod,
  serviceOf,
  servicePath,
  sidecar,
  ZONE,
  type Manifest,
  type Objects,
} from '@tender/harness';

/** One user's action, to be done alike in both clusters. */
export type Change = (objects: Objects) => Promise<void>;

const NODES = ['n1', 'n2', 'n3', 'n4'] as const;
const SERVICES = ['s1', 's2', 's3', 's4', 's5', 's6', 's7', 's8'] as const;
const MAX_PODS = 30;

/** Seeded changes to Nodes, pods and Services. It knows which of them exist. */
export class History {
  readonly services = new Set<string>();
  private readonly headless = new Set<string>();
  private readonly nodes = new Set<string>();
  private readonly pods = new Set<string>();
  private readonly ended = new Set<string>();
  private readonly dice: Dice;
  private addresses = 0;

  constructor(seed: number) {
    this.dice = new Dice(seed);
  }

  opening(): Change[] {
    return [
      ...NODES.slice(1).map((name) => this.changeNode(name)),
      ...SERVICES.map((name) => this.changeService(name)),
      ...Array.from({ length: MAX_PODS / 2 }, () => this.anyPod()),
    ];
  }

  next(): Change {
    const { dice } = this;
    if (dice.chance(0.7)) return this.anyPod();
    return dice.chance(0.7) ? this.changeService(dice.one(...SERVICES)) : this.changeNode(dice.one(...NODES));
  }

  private changeNode(name: string): Change {
    const zone = this.dice.one('a', 'b', undefined);
    if (!this.nodes.has(name)) {
      this.nodes.add(name);
      return (objects) => objects.create(node(name, { labels: zone && { [ZONE]: zone } }));
    }
    if (this.dice.chance(0.6))
      return (objects) => objects.patch({ node: name }, { metadata: { labels: { [ZONE]: zone ?? null } } });
    this.nodes.delete(name);
    return (objects) => objects.delete({ node: name });
  }

  private anyPod(): Change {
    const { dice } = this;
    const pod = `p${dice.between(1, MAX_PODS)}`;
    if (!this.pods.has(pod)) {
      this.pods.add(pod);
      const manifest = this.newPod(pod);
      return (objects) => objects.create(manifest);
    }
    // The API server removes a pod that has ended at once, whatever the grace period.
    const action = this.ended.has(pod)
      ? dice.one('ready', 'delete')
      : dice.one('ready', 'ready', 'ready', 'label', 'move', 'end', 'terminate', 'delete');
    if (action === 'terminate') return (objects) => objects.delete({ pod }, 3600);
    if (action === 'delete') {
      this.pods.delete(pod);
      this.ended.delete(pod);
      return (objects) => objects.delete({ pod });
    }
    const labels = this.labels();
    if (action === 'label') return (objects) => objects.patch({ pod }, { metadata: { labels } });
    if (action === 'end') this.ended.add(pod);
    const status = {
      ready: readiness(dice.chance(0.5)),
      move: this.newAddresses(),
      end: { phase: dice.one('Failed', 'Succeeded') },
    }[action];
    return (objects) => objects.patchStatus({ pod }, status);
  }

  private newPod(name: string): Manifest {
    const { dice } = this;
    const port = (portName: string) => ({
      name: portName,
      containerPort: dice.one(8080, 8081),
      protocol: dice.one('TCP', 'TCP', 'UDP'),
    });
    return readyPod(name, '', {
      nodeName: dice.one(...NODES),
      labels: this.labels(),
      hostname: dice.maybe(0.6, () => name),
      subdomain: dice.maybe(0.8, () => dice.one(...SERVICES)),
      containers: [container('app', {}, { ports: dice.maybe(0.8, () => [port('http')]) })],
      initContainers: dice.maybe(0.5, () => [
        dice.one(sidecar, container)('side', {}, { ports: [{ ...port('admin'), containerPort: 9090 }] }),
      ]),
      status: { ...this.newAddresses(), ...readiness(dice.chance(0.7)) },
    });
  }

  private labels() {
    return { app: this.dice.one('web', 'web', 'db'), tier: this.dice.one('front', 'back') };
  }

  private newAddresses() {
    const count = ++this.addresses;
    const [v4, v6] = [`198.18.${count >> 8}.${count & 255}`, `2001:db8::${count.toString(16)}`];
    const ips = this.dice.one([v4], [v4, v6], [v6, v4], [v6]);
    return { podIP: ips[0], podIPs: ips.map((ip) => ({ ip })) };
  }

  private changeService(name: string): Change {
    const { dice } = this;
    const exists = this.services.has(name);
    if (exists && dice.chance(0.3)) {
      this.services.delete(name);
      this.headless.delete(name);
      return (objects) => objects.delete(servicePath(name));
    }
    if (!exists && dice.chance(0.4)) this.headless.add(name);
    const labels = { team: dice.one('red', 'blue') };
    const spec = {
      selector: dice.one<Record<string, string>>({ app: this.labels().app }, this.labels()),
      ports: this.headless.has(name) && dice.chance(0.3) ? [] : dice.few(3, (index) => this.port(index)),
      publishNotReadyAddresses: dice.chance(0.3),
      trafficDistribution: dice.one('PreferClose', 'PreferSameZone', 'PreferSameNode', undefined, undefined),
    };
    if (exists) {
      const families = dice.one({ ipFamilyPolicy: 'SingleStack' }, { ipFamilyPolicy: 'PreferDualStack' });
      const patch = { metadata: { labels }, spec: { ...spec, ...families } };
      return (objects) => objects.patch(servicePath(name), patch);
    }
    this.services.add(name);
    const manifest = serviceOf(name, {
      ...spec,
      labels,
      clusterIP: this.headless.has(name) ? 'None' : undefined,
      ipFamilies: [dice.one('IPv4', 'IPv4', 'IPv6')],
      ipFamilyPolicy: dice.one('SingleStack', 'PreferDualStack'),
    });
    return (objects) => objects.create(manifest);
  }

  private port(index: number) {
    const { dice } = this;
    return {
      name: `port${index}`,
      port: 80 + index,
      protocol: dice.one('TCP', 'TCP', 'UDP'),
      appProtocol: dice.maybe(0.3, () => 'http'),
      targetPort: dice.one<string | number | undefined>('http', 'http', 'admin', 8080, undefined),
    };
  }
}
