import { z } from 'zod';
import { call, topic } from '../contract.js';
import { ObjectName } from '../pod-ref.js';
import { Amounts, Loan, MAX_PODS_A_HOST, PortMappings } from './loan.js';
import { PortRanges } from './offers.js';
import { TaskId } from './task-record.js';
import { MAX_STATUS_MESSAGE, TaskStatus } from './task-status.js';

// Relay and host each send their full state, so any message may be lost or repeated.
// These subjects follow `host.NAME.`, and a host may publish only `up.>` and read only `down.>`.

export const BEAT_INTERVAL_MS = 1000;
/** Finished pods stay listed, for their logs. */
export const MAX_FINISHED_A_HOST = 250;
const MAX_TASKS = 4 * MAX_PODS_A_HOST;

export const SetNumber = z.object({ epoch: z.int().nonnegative(), counter: z.int().nonnegative() });
export type SetNumber = z.infer<typeof SetNumber>;
export const compareSetNumbers = (a: SetNumber, b: SetNumber) => a.epoch - b.epoch || a.counter - b.counter;

const Task = z.object({ id: TaskId, namespace: ObjectName, name: ObjectName });

/** Asks the host to set room aside. Nothing runs until the pod is bound. */
export const WantedLaunch = Task.extend({ requests: Amounts, ports: PortMappings });
export type WantedLaunch = z.infer<typeof WantedLaunch>;

/** A bound pod. The host runs it only if it accepted its launch, and never after it has ended. */
export const WantedPod = z.object({
  id: TaskId,
  /** The hash of its body. Absent while the pod cannot be resolved, and then the host leaves it as it is. */
  hash: z.string().max(128).optional(),
  /** Stop it within this many seconds, and report how it ended. */
  stopWithin: z.int().nonnegative().optional(),
});
export type WantedPod = z.infer<typeof WantedPod>;

/** A task that is in neither list is stopped and then forgotten. */
export const WantedSet = z.object({
  number: SetNumber,
  /** A nonce from a relay that needs a fresh report. From then on, the host refuses the sets of earlier epochs. */
  question: SetNumber.optional(),
  /** The one machine that it is for. Any other that uses the same invitation takes it as an empty set. */
  agent: z.string().max(64).optional(),
  launches: z.array(WantedLaunch).max(MAX_TASKS),
  pods: z.array(WantedPod).max(MAX_TASKS),
  /** The answer to a host that is `gone`: every status is written, the logs are fetched and the Node is given up. */
  released: z.boolean().optional(),
  /** The relay has yet to fetch some pod's logs, so a host that is `gone` waits longer for `released`. */
  wantsLogs: z.boolean().optional(),
  /** Why the relay will not use this host, or its address, for its owner to read. */
  complaint: z.string().max(1024).optional(),
});
export type WantedSet = z.infer<typeof WantedSet>;

/** From relay to host. The host answers each one with a report, even one that it has had or refuses. */
export const WANTED = topic({ subject: 'down.wanted', version: 1, message: WantedSet });

export const TaskReport = Task.extend({
  /**
   * `accepted`: room is set aside. `running`: the runtime has it. `stopping`: it still holds room.
   * `ended`: it holds none, has a final status, and will never run. `refused`: the launch was not accepted.
   */
  state: z.enum(['accepted', 'running', 'stopping', 'ended', 'refused']),
  status: TaskStatus.optional(),
  /** Why the host refused, stopped or failed it, such as `InvalidPod`. It becomes an event and the pod's reason. */
  fault: z
    .object({ reason: z.string().regex(/^\w{1,64}$/), message: z.string().max(MAX_STATUS_MESSAGE) })
    .optional(),
  /** Those of its launch. Unlike the pod's annotations, they cannot be edited in the cluster. */
  ports: PortMappings.optional(),
  /** It was stopped because the host is being taken back, or its disk is full. */
  disrupted: z.boolean().optional(),
  /** Finished steps, which the relay adds to the pod's trace: a host cannot reach the cluster's collector. */
  spans: z
    .array(
      z.object({
        name: z.enum(['accept task', 'fetch pod', 'start pod']),
        start: z.number().nonnegative().max(8.64e15),
        end: z.number().nonnegative().max(8.64e15),
      }),
    )
    .max(3)
    .optional(),
});
export type TaskReport = z.infer<typeof TaskReport>;

/** Which report is the latest. */
export const Beat = z.object({
  /** Random, and kept in the host's data folder. Two machines with one invitation differ in it. */
  agent: z.string().regex(/^[-\w]{1,64}$/),
  /** Rises with every change, also across restarts of the executor. */
  revision: z.int().nonnegative(),
  /** The highest set that the host has applied. */
  applied: SetNumber.optional(),
});
export type Beat = z.infer<typeof Beat>;

export const TimedBeat = Beat.extend({
  /** By then its containers end, even if it is cut off or its executor has crashed. A duration, since clocks differ. */
  endsInMs: z.int().nonnegative().max(1e15).optional(),
});
export type TimedBeat = z.infer<typeof TimedBeat>;

/** From host to relay, every second. If it shows that either is behind, the relay sends its set again. */
export const BEAT = topic({ subject: 'up.beat', version: 1, message: TimedBeat });

export const HostReport = TimedBeat.extend({
  loan: Loan,
  /** The highest `question` that the host had received when it was in this state, or 0.0 before the first. */
  answers: SetNumber,
  /** When it will begin to stop its pods, so as to be done when the loan or the invitation ends. */
  closesAt: Loan.shape.until.unwrap(),
  /** `paused`: no new pods for now. `closing`: it is being taken back. `gone`: and every task has ended. */
  state: z.enum(['open', 'paused', 'closing', 'gone']),
  /** Why it is paused, following the host's name in a sentence: "is low on disk". */
  pausedBecause: z.string().max(256).optional(),
  /** The lent ports that it can publish and that its owner does not use. Absent means all. */
  usablePorts: PortRanges.optional(),
  tasks: z.array(TaskReport).max(2 * MAX_TASKS),
});
export type HostReport = z.infer<typeof HostReport>;

/** From host to relay: on connecting, after every change, and after every wanted set. */
export const REPORT = topic({ subject: 'up.report', version: 1, message: HostReport });

export const BODY_CHUNK_BYTES = 256 * 1024;
export const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** From host to relay: a piece of the JSON of a PodBody. It is refused if the hash is no longer current. */
export const BODY = call({
  subject: 'up.body',
  version: 1,
  message: z.object({ id: TaskId, hash: z.string().max(128), offset: z.int().nonnegative() }),
  reply: z.object({ data: z.base64(), total: z.int().max(MAX_BODY_BYTES) }),
});
