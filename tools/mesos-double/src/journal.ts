import { EventEmitter } from 'node:events';
import { keep } from './retention.js';
import type { Task } from './task.js';
import type { SchedulerCall } from './wire/calls.js';
import type { MesosEvent } from './wire/event-stream.js';
import type { TaskStatus } from './wire/messages.js';

/** A call or event in the wire's shape, with the time in epoch milliseconds. In calls, no array is left out. */
export type Timed<T> = T & { readonly at: number };

export interface JournalEvents {
  violation: [text: string];
  offer: [hostname: string, resources: string];
  launch: [hostname: string, task: Task];
  update: [task: Task, status: TaskStatus];
}

/** All that the double has seen. */
export class Journal extends EventEmitter<JournalEvents> {
  readonly violations: string[] = [];
  readonly races: string[] = [];
  readonly calls: Timed<SchedulerCall>[] = [];
  readonly events: Timed<MesosEvent>[] = [];
  readonly tasks: Task[] = [];

  violation(text: string): void {
    keep(this.violations, text);
    this.emit('violation', text);
  }

  race(text: string): void {
    keep(this.races, text);
  }
}
