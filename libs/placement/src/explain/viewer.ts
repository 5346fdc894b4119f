export interface PodName {
  readonly namespace: string;
  readonly name: string;
}

/** Whom an explanation is worded for. It is the only way to put a pod's name into words. */
export class Viewer {
  /** With a namespace, the viewer may see no pod of any other. */
  constructor(private readonly namespace?: string) {}

  sees(pod: PodName): boolean {
    return this.namespace === undefined || this.namespace === pod.namespace;
  }

  nameOf(pod: PodName): string {
    return this.sees(pod) ? `${pod.namespace}/${pod.name}` : 'a pod of another namespace';
  }

  /** One pod that stands for `others` more. */
  namesOf(pod: PodName, others: number): string {
    return others > 0 ? `${this.nameOf(pod)} and ${others} more` : this.nameOf(pod);
  }

  detailOf(refusal: { readonly detail: Wording }): string {
    return typeof refusal.detail === 'string' ? refusal.detail : refusal.detail(this);
  }

  remedyOf(refusal: { readonly remedy: Wording }): string {
    return typeof refusal.remedy === 'string' ? refusal.remedy : refusal.remedy(this);
  }
}

export const CLUSTER_VIEWER = new Viewer();

/** Text that tells of other pods is a function of its viewer. */
export type Wording = string | ((viewer: Viewer) => string);
