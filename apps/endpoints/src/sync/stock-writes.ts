import type { Logger } from '@tender/service';
import type { Telemetry } from '../telemetry.js';

const CONTESTED_MS = 60_000;

/**
 * A stock controller that is still running recreates each object that Tender takes over. So after it writes for
 * a Service, its objects for that Service are left alone for a minute.
 */
export class StockWrites {
  private readonly contested = new Set<string>();

  constructor(
    private readonly log: Logger,
    private readonly telemetry: Telemetry,
    private readonly onUncontested: (key: string) => void,
  ) {}

  isContested(key: string): boolean {
    return this.contested.has(key);
  }

  record(resource: string, key: string): void {
    this.telemetry.stockWrites.add(1, { resource });
    if (this.contested.has(key)) return;
    if (this.contested.size === 0) {
      this.log.warn(
        { object: key },
        `a stock controller is writing ${resource} too: turn off kube-controller-manager's endpoints-controller and endpointslice-controller, or drop --replace-controllers`,
      );
    }
    this.contested.add(key);
    setTimeout(() => {
      this.contested.delete(key);
      this.onUncontested(key);
    }, CONTESTED_MS).unref();
  }
}
