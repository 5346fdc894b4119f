import { nameOf, type PodInfo } from '../model/pod.js';
import type { Refusal } from './filter.js';

/** The room that is kept for nominees is in the pod's way. */
export class RoomReserved implements Refusal {
  readonly evictionHelps = true;

  constructor(
    readonly cause: Refusal,
    readonly nominees: readonly PodInfo[],
    /** What the node would refuse it for even without them. */
    readonly besides?: Refusal,
  ) {}

  get summary() {
    return [...this.cause.summary, 'node(s) keep room for pods that waited first'];
  }

  get detail() {
    return `${this.cause.detail}, counting the room that is kept for ${this.names}`;
  }

  get remedy() {
    return `${this.besides ? `${this.besides.remedy}, and ` : ''}give the pod a higher priority than ${this.names}`;
  }

  private get names() {
    const [first = '', ...others] = this.nominees.map(nameOf);
    return others.length > 0 ? `${first} and ${others.length} more` : first;
  }
}
