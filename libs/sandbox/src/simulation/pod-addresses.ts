const POOL_SIZE = 256 * 254;

/** Gives each pod an address of its own in 198.19.0.0/16, and is slow to reuse one. */
export class PodAddressPool {
  private readonly byUid = new Map<string, string>();
  private readonly taken = new Set<string>();
  private cursor = 0;

  /** Records the address that a pod already has, as after a restart. */
  keep(uid: string, address: string): void {
    this.release(uid);
    this.byUid.set(uid, address);
    this.taken.add(address);
  }

  addressOf(uid: string): string {
    const address = this.byUid.get(uid) ?? this.nextFree();
    this.keep(uid, address);
    return address;
  }

  release(uid: string): void {
    this.taken.delete(this.byUid.get(uid) ?? '');
    this.byUid.delete(uid);
  }

  private nextFree(): string {
    for (let tried = 0; tried < POOL_SIZE; tried++) {
      const index = this.cursor++ % POOL_SIZE;
      const address = `198.19.${Math.floor(index / 254)}.${(index % 254) + 1}`;
      if (!this.taken.has(address)) return address;
    }
    throw new Error('every simulated pod address is in use');
  }
}
