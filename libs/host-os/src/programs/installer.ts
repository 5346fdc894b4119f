export interface InstallRequest {
  /** The folder to make and fill. */
  readonly prefix: string;
  /** A private folder for downloads and indexes, removed afterwards. */
  readonly scratch: string;
  readonly signal: AbortSignal | undefined;
}

/** One way of getting one package. */
export interface Installer {
  /** Completes "Fetching etcd ...". */
  readonly from: string;
  readonly install: (request: InstallRequest) => Promise<void>;
}
