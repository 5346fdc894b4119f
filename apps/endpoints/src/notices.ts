import type { EventRecorder } from '@tender/kube';
import type { Entry } from './directory.js';
import type { Notice } from './service-record.js';

/** For one version of a Service's spec. */
const MAX_CAUSES = 32;

/** Tells a Service's owner of each cause once, however many pods share it and however long it lasts. */
export class Notices {
  private readonly told = new WeakMap<Entry, Set<string>>();

  constructor(private readonly events: Pick<EventRecorder, 'record'>) {}

  review(entry: Entry): void {
    for (const notice of entry.service.notices) this.tell(entry, notice);
    for (const { name, problem, listings } of entry.backends.values()) {
      if (!problem) continue;
      const note = `Pod ${name} is ${listings.length > 0 ? 'only partly' : 'not'} published: ${problem}.`;
      this.tell(entry, { reason: 'PodNotPublished', note }, problem);
    }
  }

  tell(entry: Entry, { reason, note }: Notice, cause = reason): void {
    const told = this.told.get(entry) ?? new Set();
    if (told.has(cause) || told.size >= MAX_CAUSES) return;
    this.told.set(entry, told.add(cause));
    const { uid, namespace, name } = entry.service;
    // With the note as the version, a new leader's repeat is refused rather than doubled.
    const service = { uid, namespace, name, version: note };
    this.events.record({ service, type: 'Warning', action: 'Publishing', reason, note });
  }
}
