import type { PodName, Viewer } from '../explain/viewer.js';
import type { Refusal } from './filter.js';

/** The room that is reserved for nominees is in the pod's way. */
export class RoomReserved implements Refusal {
  readonly evictionHelps = true;

  constructor(
    readonly cause: Refusal,
    readonly nominees: readonly PodName[],
    /** What the node would refuse it for even without them. */
    readonly besides?: Refusal,
  ) {}

  get summary() {
    return [...this.cause.summary, 'node(s) keep room for pods that waited first'];
  }

  detail(viewer: Viewer) {
    return `${viewer.detailOf(this.cause)}, counting the room that is kept for ${this.names(viewer)}`;
  }

  remedy(viewer: Viewer) {
    const first = this.besides ? `${viewer.remedyOf(this.besides)}, and ` : '';
    return `${first}give the pod a higher priority than ${this.names(viewer)}`;
  }

  private names(viewer: Viewer): string {
    const [first, ...others] = this.nominees;
    return first ? viewer.namesOf(first, others.length) : '';
  }
}
