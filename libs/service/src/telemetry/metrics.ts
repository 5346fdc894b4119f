import type { Attributes, Meter, ObservableResult } from '@opentelemetry/api';

export const SECONDS_BUCKETS = [
  0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300,
];

export interface Reading {
  readonly name: string;
  readonly description: string;
  readonly kind?: 'counter';
  readonly read: (report: (value: number, labels?: Attributes) => void) => void;
}

/** Values that are read at each scrape, until the signal aborts. */
export function observe(meter: Meter, signal: AbortSignal, readings: readonly Reading[]): void {
  for (const { name, description, kind, read } of readings) {
    const instrument = kind
      ? meter.createObservableCounter(name, { description })
      : meter.createObservableGauge(name, { description });
    const callback = (result: ObservableResult) => read((value, labels) => result.observe(value, labels));
    instrument.addCallback(callback);
    signal.addEventListener('abort', () => instrument.removeCallback(callback), { once: true });
  }
}
