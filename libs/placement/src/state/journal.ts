const KEPT = 16_384;

/** The latest entries of an endless list, for readers that each keep their own position. */
export class Journal<T> {
  private entries: T[] = [];
  private start = 0;

  get end(): number {
    return this.start + this.entries.length;
  }

  add(entry: T): void {
    this.entries.push(entry);
    if (this.entries.length < 2 * KEPT) return;
    this.entries = this.entries.slice(KEPT);
    this.start += KEPT;
  }

  /** Undefined means that the reader is too far behind, and must start afresh. */
  since(position: number): T[] | undefined {
    return position < this.start ? undefined : this.entries.slice(position - this.start);
  }
}
