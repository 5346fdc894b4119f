import type { Readable } from 'node:stream';
import type { Loan, LogOptions, PodBody, TaskStatus } from '@tender/contracts';
import type { Logger } from '@tender/service';

/** A pod that the executor has checked and found room for. */
export interface RuntimePod {
  /** Its containers have their limits, and no longer name devices among their resources. */
  readonly body: PodBody;
  /** By container name: the CDI names of the devices that it gets, such as `nvidia.com/gpu=0`. */
  readonly devices: Readonly<Record<string, readonly string[]>>;
}

/** Why the runtime ended a pod for its use of the disk. */
export interface Eviction {
  readonly message: string;
  /** The host ran short, and the pod broke no limit of its own. */
  readonly disrupted: boolean;
}

/** What the runtime knows of one pod. */
export interface ObservedPod {
  /** Absent until the runtime has taken the pod up. */
  readonly status?: TaskStatus;
  /** It has been told to stop, and something of it still runs. */
  readonly stopping: boolean;
  readonly eviction?: Eviction;
}

/** What runs pods on a host, by their UIDs. A real and a simulated host differ in nothing else. */
export interface Runtime {
  /**
   * Starts the pod or, if it is there already, brings its files and images up to date. The rest of the spec
   * stays as it first was, also across a restart of the executor, so nothing restarts the pod. It throws if
   * the runtime cannot take this pod.
   */
  put(pod: RuntimePod): Promise<void>;
  /**
   * Begins to stop the pod, and kills what is left after the time. Its secrets go with it. Its logs and last
   * status stay until `forget`. It may be repeated, with less time.
   */
  stop(uid: string, withinSeconds: number): Promise<void>;
  /** Removes all that is left of a pod that has stopped. */
  forget(uid: string): Promise<void>;
  /**
   * Every pod that was put and not forgotten, and still exists: one that has vanished, as in a reboot, is
   * absent. One that has stopped has a final phase. It throws while the runtime cannot tell.
   */
  list(): Promise<ReadonlyMap<string, ObservedPod>>;
  /** Rejects with a message for the user if there is no such log. */
  logs(uid: string, options: LogOptions, signal: AbortSignal): Promise<Readable>;
  /** Kills every container, also if the daemons hang. Only `close` is of any use afterwards. */
  kill?(): Promise<void>;
  /** Ends the runtime's own processes and undoes its changes to the host. Only for a host that is taken back. */
  close(): Promise<void>;
}

export interface RuntimeOptions {
  /** Its own folder. What a killed executor left running there is taken over, not restarted. */
  readonly folder: string;
  readonly node: string;
  readonly loan: Loan;
  readonly log: Logger;
  /** Where the CDI specs of its devices are. Absent means /etc/cdi and /var/run/cdi. */
  readonly cdiDirs?: readonly string[];
  /** Hints that the result of `list` may have changed. The executor also polls every second. */
  readonly onChange: () => void;
}
