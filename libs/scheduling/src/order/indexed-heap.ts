import { compareQueueKeys, type QueueKey } from '@tender/contracts';
import { Heap } from 'heap-js';

export interface Keyed<T> {
  readonly item: T;
  readonly key: QueueKey;
}

/** Items in queue order, of which any can be moved or removed. */
export class IndexedHeap<T> {
  private readonly current = new Map<T, Keyed<T>>();
  /** Keeps outdated entries, and drops them when they reach the top or outnumber the rest. */
  private readonly heap = new Heap<Keyed<T>>((a, b) => compareQueueKeys(a.key, b.key));

  get size(): number {
    return this.current.size;
  }

  has(item: T): boolean {
    return this.current.has(item);
  }

  set(item: T, key: QueueKey): void {
    if (this.current.get(item)?.key === key) return;
    const entry = { item, key };
    this.current.set(item, entry);
    this.heap.push(entry);
    if (this.heap.length > 2 * this.size + 16) this.heap.init([...this.current.values()]);
  }

  delete(item: T): boolean {
    return this.current.delete(item);
  }

  peek(): Keyed<T> | undefined {
    for (let top = this.heap.peek(); top; top = this.heap.peek()) {
      if (this.current.get(top.item) === top) return top;
      this.heap.pop();
    }
    return undefined;
  }
}
