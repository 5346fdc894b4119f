import type { Logger } from '@tender/service';
import type { Telemetry } from './telemetry.js';

const TRUCE_MS = 60_000;

/**
 * A stock controller that still runs replaces each object that is taken from it. So once it has written for a
 * Service, its objects there are left alone for a minute.
 */
export class StockWrites {
  private readonly truces = new Set<string>();

  constructor(
    private readonly log: Logger,
    private readonly telemetry: Telemetry,
    private readonly truceEnded: (key: string) => void,
  ) {}

  hasTruce(key: string): boolean {
    return this.truces.has(key);
  }

  saw(resource: string, key: string): void {
    this.telemetry.stockWrites.add(1, { resource });
    if (this.truces.has(key)) return;
    if (this.truces.size === 0) {
      this.log.warn(
        { object: key },
        `a stock controller is writing ${resource} too: turn off kube-controller-manager's endpoints-controller and endpointslice-controller, or drop --replace-controllers`,
      );
    }
    this.truces.add(key);
    setTimeout(() => {
      this.truces.delete(key);
      this.truceEnded(key);
    }, TRUCE_MS).unref();
  }
}
