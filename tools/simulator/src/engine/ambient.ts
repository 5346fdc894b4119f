import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { fractionOf } from './dice.js';
import type { Simulation, Step } from './simulation.js';

const START = Date.UTC(2030, 0, 1);
const TIMED_OUT = new DOMException('The operation was aborted due to timeout', 'TimeoutError');

/** As in Node, a timer waits for whole milliseconds, and for at least one. */
const delayOf = (ms = 1) => (ms >= 1 && ms < 2 ** 31 ? Math.ceil(ms) : 1);

/** Makes this process take all time and chance from the simulation. There is no way back. */
export function takeOverTimeAndChance(active: () => Simulation): void {
  const schedule = (ms: number, action: () => void, repeatMs?: number) =>
    active().after(ms, active().current, action, repeatMs);
  const cancel = (step?: Step | null) => step && (step.cancelled = true);
  const now = () => START + active().now;

  Object.assign(globalThis, {
    setTimeout: (action: (...args: unknown[]) => void, ms?: number, ...args: unknown[]) => {
      const step = schedule(delayOf(ms), () => action(...args));
      step.refresh = () => (step.postponedTo = active().now + delayOf(ms));
      return step;
    },
    setInterval: (action: () => void, ms?: number) => schedule(delayOf(ms), action, delayOf(ms)),
    setImmediate: (action: () => void) => schedule(0, action),
    clearTimeout: cancel,
    clearInterval: cancel,
    clearImmediate: cancel,
    Date: class extends Date {
      static override now = now;
      constructor(time: number | string = now()) {
        super(time);
      }
    },
  });
  Object.assign(timers, {
    setImmediate: () => new Promise<void>((resolve) => schedule(0, resolve)),
    setTimeout: (ms: number, value: unknown, { signal }: { signal?: AbortSignal } = {}) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const abort = () => {
          cancel(step);
          reject(signal?.reason as Error);
        };
        const step = schedule(delayOf(ms), () => {
          signal?.removeEventListener('abort', abort);
          resolve(value);
        });
        signal?.addEventListener('abort', abort);
      }),
  });
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    schedule(delayOf(ms), () => controller.abort(TIMED_OUT));
    return controller.signal;
  };
  // Node's own keeps a signal that has listeners for ever, and with it every run that has ended.
  AbortSignal.any = (signals) => {
    const controller = new AbortController();
    for (const signal of signals) {
      if (signal.aborted) controller.abort(signal.reason);
      else signal.addEventListener('abort', () => controller.abort(signal.reason));
    }
    return controller.signal;
  };
  Object.defineProperties(performance, { now: { value: () => active().now }, timeOrigin: { value: START } });

  // Not from the dice: a library that draws numbers on first use only would make a seed depend on those before it.
  Math.random = () => fractionOf(active().fingerprint);
  Object.assign(crypto, {
    randomUUID: () => active().dice.uuid(),
    randomBytes: (size: number) => Buffer.alloc(size, active().dice.uuid()),
  });
  syncBuiltinESMExports();
}
