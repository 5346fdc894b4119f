import { MAX_REQUESTS_WAITING, type GatewayRequest } from '@tender/contracts';

/** What is kept of a stored request. Its spec and its answer are not. */
export interface Ticket {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string | undefined;
  readonly version: string;
  readonly createdAt: number;
}

/** The requests of one kind, with a line for each namespace of those that no gateway has taken. */
export class Backlog {
  private readonly stored = new Map<string, Ticket>();
  private readonly lines = new Map<string | undefined, Set<string>>();

  constructor(
    private readonly schedulerName: string,
    private readonly maxAgeMs: number,
  ) {}

  /** Says whether the request now waits for this gateway, would do so if its line had room, or neither. */
  observe({ metadata, spec, status }: GatewayRequest): 'waits' | 'overflows' | 'idle' {
    const { uid, name, namespace, resourceVersion: version, creationTimestamp = '' } = metadata;
    const ticket = { uid, name, namespace, version, createdAt: Date.parse(creationTimestamp) };
    this.stored.set(uid, ticket);
    if (spec.schedulerName !== this.schedulerName || status?.takenBy) {
      this.leaveLine(ticket);
      return 'idle';
    }
    const line = this.lines.get(namespace) ?? new Set();
    if (line.size >= MAX_REQUESTS_WAITING && !line.has(uid)) return 'overflows';
    this.lines.set(namespace, line.add(uid));
    return 'waits';
  }

  get(uid: string): Ticket | undefined {
    return this.stored.get(uid);
  }

  forget(uid: string): void {
    const ticket = this.stored.get(uid);
    if (ticket) this.leaveLine(ticket);
    this.stored.delete(uid);
  }

  /** The first in that line. An abandoned one is passed over: nobody expects it to take effect any more. */
  next(namespace: string | undefined, now: number): Ticket | undefined {
    for (const uid of this.lines.get(namespace) ?? []) {
      const ticket = this.stored.get(uid);
      if (!ticket) continue;
      this.leaveLine(ticket);
      if (!this.isAbandoned(ticket, now)) return ticket;
    }
    return undefined;
  }

  /** Also those for other schedulers, whose names may be typing errors. */
  abandoned(now: number): Ticket[] {
    return [...this.stored.values().filter((ticket) => this.isAbandoned(ticket, now))];
  }

  private isAbandoned({ createdAt }: Ticket, now: number): boolean {
    return now - createdAt > this.maxAgeMs;
  }

  private leaveLine({ namespace, uid }: Ticket): void {
    const line = this.lines.get(namespace);
    if (line?.delete(uid) && line.size === 0) this.lines.delete(namespace);
  }
}
