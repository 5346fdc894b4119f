/** Every wait of the double, in milliseconds. */
export interface Times {
  readonly heartbeatMs: number;
  readonly allocationMs: number;
  /** The filter of a call that names none. */
  readonly defaultRefusalMs: number;
  /** A new leader answers 503 for this long. */
  readonly masterRecoveryMs: number;
  /** An agent that is down for this long becomes unreachable. */
  readonly agentPingTimeoutMs: number;
  /** So does one that takes this long to re-register with a new leader. */
  readonly agentReregistrationMs: number;
  /** The first pause before an unacknowledged update is sent again. It doubles up to `updateRetryMaxMs`. */
  readonly updateRetryMs: number;
  readonly updateRetryMaxMs: number;
  /** How long `restart()` keeps an agent's port closed. */
  readonly agentDownMs: number;
  /** A restarted agent answers every call with 503 for this long, and later all but SUBSCRIBE for as long at least. */
  readonly agentRecoveryMs: number;
  readonly executorRegistrationMs: number;
  /** The longest that a restarted agent waits for its executors. Unlike Mesos, it goes on once all are back. */
  readonly executorReregistrationMs: number;
  readonly executorHeartbeatMs: number;
  /** MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD, unless the ExecutorInfo names one. */
  readonly executorShutdownGraceMs: number;
  /** MESOS_RECOVERY_TIMEOUT. */
  readonly executorRecoveryTimeoutMs: number;
  /** MESOS_SUBSCRIPTION_BACKOFF_MAX. */
  readonly executorBackoffMaxMs: number;
}

/** Mesos's own defaults, where it has one. */
export const MESOS_TIMES: Times = {
  heartbeatMs: 15_000,
  allocationMs: 1000,
  defaultRefusalMs: 5000,
  masterRecoveryMs: 0,
  agentPingTimeoutMs: 75_000,
  agentReregistrationMs: 600_000,
  updateRetryMs: 10_000,
  updateRetryMaxMs: 600_000,
  agentDownMs: 300,
  agentRecoveryMs: 200,
  executorRegistrationMs: 60_000,
  executorReregistrationMs: 2000,
  executorHeartbeatMs: 1_800_000,
  executorShutdownGraceMs: 5000,
  executorRecoveryTimeoutMs: 900_000,
  executorBackoffMaxMs: 2000,
};

/** Quick where a test waits for the double, and patient where the double waits for a busy machine. */
export const TEST_TIMES: Partial<Times> = {
  allocationMs: 50,
  updateRetryMs: 1000,
  updateRetryMaxMs: 4000,
  executorReregistrationMs: 30_000,
  executorRecoveryTimeoutMs: 60_000,
  executorBackoffMaxMs: 200,
};

/** In PEM. */
export interface TlsOptions {
  readonly cert: string;
  readonly key: string;
  /** Requires of each client a certificate from this authority. */
  readonly ca?: string;
}

export interface DoubleOptions {
  /** The masters speak only TLS. */
  readonly tls?: TlsOptions;
  /** How many masters listen. The first leads. Default: 1. */
  readonly masters?: number;
  /** The first master's port. Default: any. */
  readonly port?: number;
  /** Requires HTTP Basic authentication of schedulers. */
  readonly credentials?: { readonly principal: string; readonly secret: string };
  /** The roles that a framework may take. Default: all. */
  readonly authorizedRoles?: readonly string[];
  /** The users that tasks may run as. Default: all. Processes run as the current user in any case. */
  readonly authorizedUsers?: readonly string[];
  /** Gives each executor a token, and requires it. */
  readonly executorTokens?: boolean;
  /** Variables for every executor, such as PATH. Nothing is inherited. */
  readonly executorEnvironment?: Readonly<Record<string, string>>;
  /** Where sandboxes go. Default: a temporary folder, which `stop()` removes. */
  readonly folder?: string;
  /** Replaces some of `MESOS_TIMES`. */
  readonly times?: Partial<Times>;
}

/** Cores, MiB, whole GPUs, and inclusive ranges. */
export interface Amounts {
  readonly cpus?: number;
  readonly mem?: number;
  readonly disk?: number;
  readonly gpus?: number;
  readonly ports?: readonly (readonly [number, number])[];
}

export interface ReservedAmounts extends Amounts {
  readonly role: string;
  /** Makes the reservation dynamic. */
  readonly principal?: string;
  readonly labels?: Readonly<Record<string, string>>;
}

export type AttributeValue = string | number | readonly (readonly [number, number])[];

export interface AgentOptions {
  /** Default: a new one in Mesos's form. */
  readonly id?: string;
  /** Default: agent-1, agent-2 and so on. */
  readonly hostname?: string;
  /** The unreserved resources, as a whole. Default: 4 cpus, 4096 mem, 10240 disk, ports 31000 to 32000. */
  readonly resources?: Amounts;
  /** In addition to `resources`. */
  readonly reserved?: readonly ReservedAmounts[];
  /** Text, a scalar or ranges. */
  readonly attributes?: Readonly<Record<string, AttributeValue>>;
  /** Caps each offer, so that the agent's room comes as several offers at once. */
  readonly maxOffer?: Omit<Amounts, 'ports'>;
  /** Its port speaks only TLS. As in Mesos, executors learn that only from `executorEnvironment`. */
  readonly tls?: TlsOptions;
  /** As `--http_executor_domain_sockets`. An executor that still calls the port commits a violation. */
  readonly domainSocket?: boolean;
  /** Added to the double's `executorEnvironment`. */
  readonly executorEnvironment?: Readonly<Record<string, string>>;
}
