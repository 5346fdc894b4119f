import { MAX_REQUESTS_WAITING, type GatewayRequest } from '@tender/contracts';

/** The cached metadata of a request, without its spec or answer. */
export interface RequestRef {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string | undefined;
  readonly version: string;
  readonly createdAt: number;
}

/** The requests of one kind. Those that no gateway has taken wait in a queue for each namespace. */
export class Backlog {
  private readonly stored = new Map<string, RequestRef>();
  private readonly queues = new Map<string | undefined, Set<string>>();

  constructor(
    private readonly schedulerName: string,
    private readonly maxAgeMs: number,
  ) {}

  /** A request is `ignored` if it is for another scheduler, or has been taken. */
  observe({ metadata, spec, status }: GatewayRequest): 'queued' | 'queue-full' | 'ignored' {
    const { uid, name, namespace, resourceVersion: version, creationTimestamp = '' } = metadata;
    const ref = { uid, name, namespace, version, createdAt: Date.parse(creationTimestamp) };
    this.stored.set(uid, ref);
    if (spec.schedulerName !== this.schedulerName || status?.takenBy) {
      this.dequeue(ref);
      return 'ignored';
    }
    const queue = this.queues.get(namespace) ?? new Set();
    if (queue.size >= MAX_REQUESTS_WAITING && !queue.has(uid)) return 'queue-full';
    this.queues.set(namespace, queue.add(uid));
    return 'queued';
  }

  get(uid: string): RequestRef | undefined {
    return this.stored.get(uid);
  }

  forget(uid: string): void {
    const ref = this.stored.get(uid);
    if (ref) this.dequeue(ref);
    this.stored.delete(uid);
  }

  /**
   * Dequeues the namespace's oldest request. Abandoned ones are skipped: nobody expects them to take effect any
   * more.
   */
  next(namespace: string | undefined, now: number): RequestRef | undefined {
    for (const uid of this.queues.get(namespace) ?? []) {
      const ref = this.stored.get(uid);
      if (!ref) continue;
      this.dequeue(ref);
      if (!this.isAbandoned(ref, now)) return ref;
    }
    return undefined;
  }

  /** Also those for other schedulers, whose names may be typing errors. */
  abandoned(now: number): RequestRef[] {
    return [...this.stored.values().filter((ref) => this.isAbandoned(ref, now))];
  }

  private isAbandoned({ createdAt }: RequestRef, now: number): boolean {
    return now - createdAt > this.maxAgeMs;
  }

  private dequeue({ namespace, uid }: RequestRef): void {
    const queue = this.queues.get(namespace);
    if (queue?.delete(uid) && queue.size === 0) this.queues.delete(namespace);
  }
}
