/** Sets by key. A key is removed with its last value. */
export class SetMap<Value> {
  private readonly sets = new Map<string, Set<Value>>();

  get(key: string): ReadonlySet<Value> {
    return this.sets.get(key) ?? new Set();
  }

  add(key: string, value: Value): void {
    this.sets.set(key, (this.sets.get(key) ?? new Set<Value>()).add(value));
  }

  delete(key: string, value: Value): void {
    const set = this.sets.get(key);
    if (set?.delete(value) && set.size === 0) this.sets.delete(key);
  }
}
