import type { Cluster } from '../cluster.js';

export type Figures = Readonly<Record<string, number | undefined>>;

export interface Row {
  /** A key of the figures. */
  readonly figure: string;
  readonly label: string;
  readonly decimals: number;
  /** Tender's figure must be no higher than that of kube-controller-manager. */
  readonly judged?: boolean;
}

/** One piece of work that a service of Tender and the stock controllers can both do. */
export interface Race {
  readonly service: string;
  /** As kube-controller-manager's `--controllers` names them. */
  readonly stockControllers: readonly string[];
  readonly title: string;
  readonly rows: readonly Row[];
  readonly notes: readonly string[];
  /**
   * Sets the work up, and returns once the contender, which has just been launched, is seen to work. The
   * function that it returns does the timed part, and throws if the outcome is wrong.
   */
  prepare(cluster: Cluster): Promise<() => Promise<Figures>>;
}
