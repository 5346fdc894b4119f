import type { ManagedObject } from '../plan/managed-object.js';
import { SetMap } from '../set-map.js';

/**
 * The objects of one kind, by Service: what the watch has shown, overlaid with our own writes that it has not
 * shown yet. So the next write need not wait for the watch. Versions of one kind compare as numbers.
 */
export class WriteThroughCache<Item extends ManagedObject> {
  private readonly seen = new Map<string, Item>();
  /** By UID, like `seen`. */
  private readonly written = new Map<string, Item>();
  private readonly deleted = new Set<string>();
  private readonly uids = new SetMap<string>();
  private watchedVersion = 0n;

  constructor(private readonly changed: (key: string) => void) {}

  of(key: string): Item[] {
    return [...this.uids.get(key)].flatMap((uid) => (this.deleted.has(uid) ? [] : (this.current(uid) ?? [])));
  }

  /** With `skipNotify`, `changed` is not called for the item's Service. */
  observe(item: Item, skipNotify = false): void {
    const earlier = this.current(item.uid);
    this.advance(item.version);
    this.update(item.uid, () => {
      this.seen.set(item.uid, item);
      if (!this.isAhead(this.written.get(item.uid))) this.written.delete(item.uid);
      // A finalizer keeps the object, so it is still there.
      if (item.deleting) this.deleted.delete(item.uid);
    });
    if (earlier && earlier.key !== item.key) this.changed(earlier.key);
    if (!skipNotify && earlier?.version !== this.current(item.uid)?.version) this.changed(item.key);
  }

  forget(uid: string, version?: string): void {
    const earlier = this.current(uid);
    if (version) this.advance(version);
    this.update(uid, () => {
      for (const collection of [this.seen, this.written, this.deleted]) collection.delete(uid);
    });
    if (earlier) this.changed(earlier.key);
  }

  /** A new list may have skipped the events that the overlay was waiting for. */
  listed(version: string): void {
    this.watchedVersion = BigInt(version);
    const overlaid = [...this.written.keys(), ...this.deleted];
    const keys = overlaid.flatMap((uid) => this.current(uid)?.key ?? []);
    this.deleted.clear();
    for (const uid of overlaid) this.update(uid, () => this.written.delete(uid));
    for (const key of keys) this.changed(key);
  }

  wrote(item: Item): void {
    if (this.isAhead(item)) this.update(item.uid, () => this.written.set(item.uid, item));
  }

  removed(uid: string): void {
    if (this.current(uid)) this.deleted.add(uid);
  }

  private current(uid: string): Item | undefined {
    return this.written.get(uid) ?? this.seen.get(uid);
  }

  private isAhead(item: Item | undefined): boolean {
    return item !== undefined && BigInt(item.version) > this.watchedVersion;
  }

  private advance(version: string): void {
    if (BigInt(version) > this.watchedVersion) this.watchedVersion = BigInt(version);
  }

  /** Keeps `uids` right across a change. */
  private update(uid: string, change: () => void): void {
    const before = this.current(uid);
    change();
    const after = this.current(uid);
    if (before && before.key !== after?.key) this.uids.delete(before.key, uid);
    if (after) this.uids.add(after.key, uid);
  }
}
