import { now, SYSTEM_CLOCK } from '@tender/async';
import { Transaction } from '@tender/placement';
import { Scheduler } from '@tender/scheduling';
import { addMs } from '@tender/time';
import type { Process } from '../engine/simulation.js';
import type { World } from '../world.js';

/** Long enough that a try is paused at almost every step. */
const SLOW_READING_MS = 25;

/* eslint-disable @typescript-eslint/unbound-method -- each is called with its `this` */

/** Gives the simulation the scheduler's clock, and a look at its decisions as they are made. */
export function takeOverScheduler(active: () => World): void {
  // Code takes no time here, so no try would ever be paused. A slow process's clock runs ahead instead.
  const aheadMs = new WeakMap<Process, number>();
  SYSTEM_CLOCK.now = () => {
    const { sim, weather } = active();
    const slow = weather.strikes('slow decision', sim.current);
    aheadMs.set(sim.current, (aheadMs.get(sim.current) ?? 0) + (slow ? SLOW_READING_MS : 0));
    return addMs(now(), aheadMs.get(sim.current) ?? 0);
  };

  const { run } = Transaction.prototype;
  Transaction.prototype.run = function (...args) {
    const result: unknown = run.apply(this, args);
    if (result !== undefined) return result;
    const { sim, weather } = active();
    sim.count('tries paused');
    // The cluster must have time to change before the try goes on.
    sim.pause(sim.current, weather.holdUp(sim.dice.between(1, 300)));
    return undefined;
  };

  const { start, run: runSlice } = Scheduler.prototype;
  Scheduler.prototype.run = function () {
    const slice = runSlice.call(this);
    for (const effect of slice.effects) for (const tap of active().effectTaps) tap(effect, this);
    return slice;
  };
  Scheduler.prototype.start = function () {
    active().plant.scheduler?.(this);
    start.call(this);
  };
}
