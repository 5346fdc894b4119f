import type { Namespace } from '@tender/kube-model';

/** Tells from managedFields when the stock controller writes a namespace's conditions. */
export class StockWrites {
  private readonly lastWrite = new Map<string, string>();

  /** True if this version shows a write that no earlier one did. */
  observe({ metadata: { uid, managedFields } }: Namespace): boolean {
    const time = managedFields?.find(
      ({ manager, subresource }) => manager === 'kube-controller-manager' && subresource === 'status',
    )?.time;
    if (time === undefined || time === this.lastWrite.get(uid)) return false;
    this.lastWrite.set(uid, time);
    return true;
  }

  forget(uid: string): void {
    this.lastWrite.delete(uid);
  }
}
