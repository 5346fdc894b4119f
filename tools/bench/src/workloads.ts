export interface Resources {
  readonly milliCpu: number;
  readonly memoryMiB: number;
}

export interface Workload {
  readonly name: string;
  /** The least multiple of kube-scheduler's rate that Tender should reach. */
  readonly rateTarget: number;
  /** How many of its pods surely fit on one node. */
  readonly podsPerNode: number;
  readonly requests: (podIndex: number) => Resources;
}

export const IDENTICAL_PODS: Workload = {
  name: 'identical pods',
  rateTarget: 2,
  podsPerNode: 40,
  requests: () => ({ milliCpu: 100, memoryMiB: 500 }),
};

export const WORKLOADS: readonly Workload[] = [IDENTICAL_PODS];
