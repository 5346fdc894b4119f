import type { EventRecorder } from '@tender/kube';
import type { ServiceEntry } from '../backends/backend-index.js';
import type { ServiceWarning } from '../backends/service-record.js';

/** The most distinct warnings for one version of a Service's spec. */
const MAX_CAUSES = 32;

/** Records one event for each cause, however many pods share it and however long it lasts. */
export class WarningRecorder {
  private readonly recorded = new WeakMap<ServiceEntry, Set<string>>();

  constructor(private readonly events: Pick<EventRecorder, 'record'>) {}

  recordAll(entry: ServiceEntry): void {
    for (const warning of entry.service.warnings) this.recordOnce(entry, warning);
    for (const { name, problem, sliceEndpoints } of entry.backends.values()) {
      if (!problem) continue;
      const note = `Pod ${name} is ${sliceEndpoints.length > 0 ? 'only partly' : 'not'} published: ${problem}.`;
      this.recordOnce(entry, { reason: 'PodNotPublished', note }, problem);
    }
  }

  recordOnce(entry: ServiceEntry, { reason, note }: ServiceWarning, cause = reason): void {
    const recorded = this.recorded.get(entry) ?? new Set();
    if (recorded.has(cause) || recorded.size >= MAX_CAUSES) return;
    this.recorded.set(entry, recorded.add(cause));
    const { uid, namespace, name } = entry.service;
    // With the note as the version, the event gets the same name from a new leader, and is not duplicated.
    const service = { uid, namespace, name, version: note };
    this.events.record({ service, type: 'Warning', action: 'Publishing', reason, note });
  }
}
