import { nameOf, type PodInfo } from './pod.js';
import type { Refusal } from './rule.js';

/** The pod would fit, but for the nominees that room is kept for. */
export class RoomKept implements Refusal {
  readonly kind = 'room-kept';
  readonly evictionHelps = true;

  constructor(
    readonly cause: Refusal,
    readonly nominees: readonly PodInfo[],
  ) {}

  get summary() {
    return this.cause.summary;
  }

  get detail() {
    return `${this.cause.detail}, counting the room that is kept for ${this.names}`;
  }

  get remedy() {
    return `give the pod a higher priority than ${this.names}`;
  }

  private get names() {
    const [first = '', ...others] = this.nominees.map(nameOf);
    return others.length > 0 ? `${first} and ${others.length} more` : first;
  }
}
