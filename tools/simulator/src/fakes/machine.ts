import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { syncBuiltinESMExports } from 'node:module';
import { sleep } from '@tender/async';
import { Bus } from '@tender/bus';
import type { World } from '../world.js';
import { connectBus } from './nats-connection.js';

/** No real file can be below this path, so a call that is not faked fails and writes nothing. */
export const DISK = '/dev/null/disk';

/** Gives the services a disk in memory, a TLS server that opens no port, and the fake NATS. There is no way back. */
export function takeOverMachine(active: () => World): void {
  const slowly = async <T>(act: () => T) => {
    await sleep(active().weather.latency());
    return act();
  };
  const read = (path: string) => active().disk.get(path) ?? '';
  // These four serve only the lock on a host's folder, which dies with its process.
  const nothing = () => [];
  divert(fs, { mkdirSync: nothing, readdirSync: nothing, writeFileSync: nothing, rmSync: nothing });
  divert(fs, { existsSync: (path) => active().disk.has(path), readFileSync: read });
  divert(fs.promises, {
    readFile: (path) => slowly(() => read(path)),
    writeFile: (path, text) => slowly(() => active().disk.set(path, text)),
    rename: (from, to) => slowly(() => active().disk.set(to, read(from))),
    statfs: () => Promise.resolve({ bavail: 2 ** 30, bsize: 4096 }),
  });
  Object.assign(https, { createServer: () => new UnreachableServer() });
  syncBuiltinESMExports();
  Bus.connect = (options) => Promise.resolve(connectBus(active(), options));
}

function divert(module: object, fakes: Record<string, (path: string, second: string) => unknown>): void {
  for (const [name, fake] of Object.entries(fakes)) {
    const real = Reflect.get(module, name) as (...args: unknown[]) => unknown;
    Reflect.set(module, name, (path: string, ...rest: [string]) =>
      (String(path).startsWith(DISK) ? fake : real)(path, ...rest),
    );
  }
}

class UnreachableServer extends EventEmitter {
  readonly address = () => ({ port: 10250 });
  readonly setSecureContext = () => undefined;
  readonly close = () => ({ closeAllConnections: () => undefined });

  listen(): this {
    setImmediate(() => this.emit('listening'));
    return this;
  }
}
