// Plays docker-compose.yml without a container engine. Each service is a process that runs the model's own
// command and environment. Only three things are mapped:
// - paths: a volume is a folder, and any other absolute path lies in a folder that stands for the image;
// - host names: each container has a loopback address of its own, which also replaces 0.0.0.0 and 127.0.0.1;
// - ports: a published one is forwarded from a free port of 127.0.0.1.
// Users, capabilities and the read-only root are not enforced. To start sooner, the processes share compiled code.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, globSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { eventually } from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { Servers } from '@tender/sandbox';

const run = promisify(execFile);
const CHECKOUT = join(import.meta.dirname, '../../..');
const PROGRAMS = [
  'docker-compose',
  'etcd',
  'etcdctl',
  'kube-apiserver',
  'kube-controller-manager',
  'nats-server',
  'prometheus',
  'wget',
];
const PORT_VARIABLES = ['KUBE_PORT', 'CONSOLE_PORT', 'JAEGER_PORT', 'PROMETHEUS_PORT'];
const HEALTHY_WITHIN_MS = 150_000;

export class LocalCompose {
  /** What `docker-compose config` makes of the file. */
  model;
  /** The published ports, by their variables. */
  readonly ports = {};
  private readonly prefix = `127.${randomInt(1, 255)}.${randomInt(255)}`;
  private readonly forwarders = [];
  private readonly started = new Set();
  private programs;
  private entrypoint;

  static async open(folder: string): Promise<LocalCompose> {
    const compose = new LocalCompose(await Servers.open(folder));
    compose.programs = { ...(await findPrograms(PROGRAMS)), node: process.execPath };
    await Promise.all([compose.readModel(), compose.buildImage()]);
    return compose;
  }

  private constructor(readonly servers: Servers) {}

  /** `docker compose up --wait`. The caller plays the services in `standIns`. */
  async up(standIns: string[]): Promise<void> {
    const { services } = this.model;
    const starts = new Map(standIns.map((name) => [name, Promise.resolve()]));
    const start = (name) => {
      if (!starts.has(name)) starts.set(name, startAfterDependencies(name));
      return starts.get(name);
    };
    // Many wait for one service, and each try of a check is a process.
    const checks = new Map();
    const healthy = (name) => {
      if (!checks.has(name)) checks.set(name, this.healthy(name));
      return checks.get(name);
    };
    const startAfterDependencies = async (name) => {
      for (const [other, { condition }] of Object.entries(services[name].depends_on ?? {})) {
        await start(other);
        if (condition === 'service_healthy') await healthy(other);
      }
      const isAwaited = ({ depends_on }) =>
        depends_on?.[name]?.condition === 'service_completed_successfully';
      await (Object.values(services).some(isAwaited) ? this.run(name) : this.start(name));
    };
    const names = Object.keys(services).filter(
      (name) => !services[name].profiles && !standIns.includes(name),
    );
    await Promise.all(names.map(start));
    for (const name of names) if (services[name].healthcheck) await healthy(name);
  }

  async start(name: string): Promise<void> {
    await this.servers.start({ name, ...this.commandOf(name) });
    this.started.add(name);
  }

  async stop(name: string): Promise<void> {
    this.started.delete(name);
    await this.servers.stop(name, this.model.services[name].stop_signal);
  }

  /** `docker compose run NAME WORDS`. Gives the standard output. */
  async run(name: string, words?: string[]): Promise<string> {
    const { program, args, env } = this.commandOf(name, words);
    return (await run(program, args, { env })).stdout;
  }

  async checkHealth(name: string): Promise<void> {
    const [form, ...words] = this.model.services[name].healthcheck.test;
    const [program, ...args] = [...(form === 'CMD-SHELL' ? ['sh', '-c'] : []), ...words];
    await run(
      this.programs[program] ?? program,
      args.map((word) => this.mapped(name, word)),
      { env: { PATH: `${dirname(this.programs.wget)}:${process.env.PATH}` }, timeout: 5000 },
    );
  }

  private healthy(name: string): Promise<void> {
    return eventually(async () => {
      for (const other of this.started) {
        const { restart, healthcheck } = this.model.services[other];
        // Starting a running server does nothing. One with a check must not need this: Docker calls it
        // unhealthy between two starts, and `up --wait` fails.
        if (restart === 'on-failure' && !healthcheck) await this.start(other);
      }
      await this.checkHealth(name).catch((error) => assert.fail(`${error.message}\n${this.logOf(name)}`));
    }, HEALTHY_WITHIN_MS);
  }

  logOf(name: string): string {
    return readFileSync(join(this.servers.folder('logs'), `${name}.log`), 'utf8');
  }

  addressOf(name: string): string {
    const fixed = this.model.services[name].networks.default?.ipv4_address;
    return fixed ?? `${this.prefix}.${128 + Object.keys(this.model.services).indexOf(name)}`;
  }

  /** Where a path of this container is. */
  pathOf(name: string, path: string): string {
    const { volumes = [], tmpfs = [], image } = this.model.services[name];
    const mounts = [...volumes, ...tmpfs.map((target) => ({ source: `${name}-tmpfs`, target }))];
    const mount = mounts.find(({ target }) => `${path}/`.startsWith(`${target}/`));
    const folder = mount ? basename(mount.source) + (mount.type === 'bind' ? '-bound' : '') : basename(image);
    return join(this.servers.folder(`files/${folder}`), path.slice(mount?.target.length));
  }

  async close(): Promise<void> {
    await this.servers.stop(undefined, 'SIGKILL');
    for (const forwarder of this.forwarders) forwarder.close();
  }

  private commandOf(name: string, words = this.model.services[name].command) {
    const { image, entrypoint, environment = {} } = this.model.services[name];
    const [program, ...args] = [...(image === 'tender' ? this.entrypoint : entrypoint), ...words];
    // These lie in the image, so whatever is written there shows.
    const variables = Object.entries({ HOME: '/home/node', TMPDIR: '/tmp', ...environment });
    return {
      program: this.programs[program],
      args: args.map((word) => this.mapped(name, word)),
      env: {
        ...Object.fromEntries(variables.map(([key, value]) => [key, this.mapped(name, value)])),
        NODE_COMPILE_CACHE: this.servers.folder('compiled'),
      },
    };
  }

  private mapped(name: string, word: string): string {
    return this.withAddresses(word.replace(/\b(0\.0\.0\.0|127\.0\.0\.1)\b/g, this.addressOf(name))).replace(
      /(?<=^|=)\/.*/,
      (path) => this.pathOf(name, path),
    );
  }

  private withAddresses(text: string): string {
    return text.replace(/[-a-z]+(?=:\d)/g, (host) =>
      host in this.model.services ? this.addressOf(host) : host,
    );
  }

  private async readModel(): Promise<void> {
    for (const variable of PORT_VARIABLES) this.ports[variable] = await this.openForwarder();
    const { stdout, stderr } = await run(
      this.programs['docker-compose'],
      ['--env-file', '/dev/null', '--profile', '*', 'config', '--format', 'json'],
      { cwd: CHECKOUT, env: { ...this.ports, NETWORK_PREFIX: this.prefix, HOME: this.servers.dataDir } },
    );
    assert.equal(stderr, '');
    this.model = JSON.parse(stdout);
    for (const [name, { volumes = [] }] of Object.entries(this.model.services)) {
      for (const { source, target } of volumes.filter(({ type }) => type === 'bind')) {
        for (const file of readdirSync(source)) {
          const text = this.withAddresses(readFileSync(join(source, file), 'utf8'));
          writeFileSync(this.pathOf(name, join(target, file)), text);
        }
      }
    }
  }

  private async openForwarder(): Promise<number> {
    const server = createServer((socket) => {
      const isThis = ({ published }) => Number(published) === socket.localPort;
      const [name, { ports }] = Object.entries(this.model.services).find(([, one]) =>
        one.ports?.some(isThis),
      );
      pipeline(socket, connect(ports.find(isThis).target, this.addressOf(name)), socket, () => undefined);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.forwarders.push(server);
    return server.address().port;
  }

  /** Runs the build on what .dockerignore lets through, and takes what the last stage copies. */
  private async buildImage(): Promise<void> {
    const read = (file) => readFileSync(join(CHECKOUT, file), 'utf8');
    const context = this.servers.folder('context');
    for (const entry of globSync(read('.dockerignore').match(/(?<=^!).*/gm), { cwd: CHECKOUT }))
      cpSync(join(CHECKOUT, entry), join(context, entry), { recursive: true });
    // In place of `npm ci`.
    symlinkSync(join(CHECKOUT, 'node_modules'), join(context, 'node_modules'));
    const [, build, last] = read('Dockerfile').split(/^FROM /m);
    const command = build.match(/(?<=^RUN ).*/gm).at(-1);
    await run('sh', ['-c', command], { cwd: context, env: { PATH: process.env.PATH } });

    const image = this.servers.folder('files/tender');
    for (const line of last.match(/(?<=^COPY --from=build ).*/gm)) {
      const sources = line.split(' ');
      const target = sources.pop();
      for (const source of sources) {
        const to = join(image, target, target.endsWith('/') ? basename(source) : '');
        mkdirSync(join(to, '..'), { recursive: true });
        cpSync(source.replace(/^\/src/, context), to, { recursive: true });
      }
    }
    this.entrypoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(last)[1]);
  }
}
