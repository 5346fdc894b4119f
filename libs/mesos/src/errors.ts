/** A master or an agent refused a call. */
export class MesosHttpError extends Error {
  override readonly name = 'MesosHttpError';

  constructor(
    readonly status: number,
    readonly text: string,
  ) {
    super(`Mesos answered ${status}${text && `: ${text}`}`);
  }
}

/** The master ended the subscription with an ERROR event. The message is the master's. */
export class FrameworkError extends Error {
  override readonly name = 'FrameworkError';
}

/** Called for an event or an offer that was skipped. The text quotes nothing from it. */
export type OnInvalidMessage = (problem: string) => void;
