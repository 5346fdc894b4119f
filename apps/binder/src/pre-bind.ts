import { backoffMs, sleep } from '@tender/async';
import type { Claim } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Api } from './api.js';
import { dryRunBind, readPod } from './bind.js';
import type { Semaphore } from './semaphore.js';
import { requestVolumes, volumesAreBound } from './volumes.js';

const POLL_BACKOFF = { firstMs: 50, maxMs: 1000 };

type Act = (claim: Claim) => Promise<void>;

/** What keeps a claim, and so those that go with it, from being bound. */
export interface PreBindFailure {
  readonly claim: Claim;
  readonly step: 'dry run' | 'volumes' | 'launch';
  readonly problem: string;
}

/** Gets claims ready to be bound together. It has no deadline: the ledger's fence ends the wait. */
export class PreBinder {
  constructor(
    private readonly api: Api,
    private readonly semaphore: Semaphore,
  ) {}

  /** `launch` is called for each claim on a lent host, last, because a host keeps an accepted task only so long. */
  async prepare(claims: readonly Claim[], launch: Act): Promise<PreBindFailure | undefined> {
    const withVolumes = claims.filter(({ volumes }) => volumes);
    const together = claims.length > 1 || withVolumes.length > 0;
    // A dry run finds a refused or outdated claim before any member is bound, and before volumes are made.
    const dryRun = () =>
      together ? this.each('dry run', claims, (claim) => dryRunBind(this.api, claim)) : undefined;
    let failure = await dryRun();
    if (!failure && withVolumes.length > 0)
      failure = (await this.bindVolumes(withVolumes)) ?? (await dryRun());
    // A launch asks nothing of the API server, so it takes no slot.
    const launches = claims.filter((claim) => claim.launch);
    return failure ?? firstFailure('launch', launch, (attempt) => Promise.all(launches.map(attempt)));
  }

  private async bindVolumes(claims: readonly Claim[]): Promise<PreBindFailure | undefined> {
    const { api } = this;
    const unbound = new Set(claims);
    let failure = await this.each('volumes', claims, (claim) => requestVolumes(api, claim));
    for (let polls = 1; !failure && unbound.size > 0; polls++) {
      await sleep(backoffMs(polls, POLL_BACKOFF), api.signal);
      failure = await this.each('volumes', [...unbound], async (claim) => {
        if (await volumesAreBound(api, claim)) unbound.delete(claim);
        else if ((await readPod(api, claim))?.metadata.resourceVersion !== claim.pod.version)
          throw new Error('the pod has changed');
      });
    }
    return failure;
  }

  /** Holds a slot only for the requests, so that a slow provisioner holds up no other pod. */
  private each(
    step: PreBindFailure['step'],
    claims: readonly Claim[],
    act: Act,
  ): Promise<PreBindFailure | undefined> {
    return firstFailure(step, act, (attempt) => this.semaphore.runEach(claims, attempt));
  }
}

/** `runAll` makes an attempt for each claim. Those after a failure are skipped. */
async function firstFailure(
  step: PreBindFailure['step'],
  act: Act,
  runAll: (attempt: Act) => Promise<unknown>,
): Promise<PreBindFailure | undefined> {
  let failure: PreBindFailure | undefined;
  await runAll(async (claim) => {
    if (!failure)
      await act(claim).catch((error: unknown) => (failure ??= { claim, step, problem: messageOf(error) }));
  });
  return failure;
}
