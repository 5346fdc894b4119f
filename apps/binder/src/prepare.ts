import { sleep } from '@tender/async';
import type { Claim } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Api } from './api.js';
import { readPod, rehearse } from './bind.js';
import type { Slots } from './slots.js';
import { requestVolumes, volumesAreBound } from './volumes.js';

const FIRST_POLL_MS = 50;
const MAX_POLL_MS = 1000;

/** What keeps a claim, and so those that go with it, from being bound. */
export interface Hitch {
  readonly claim: Claim;
  readonly step: 'rehearsal' | 'volumes' | 'launch';
  readonly problem: string;
}

/** Gets claims ready to be bound together. It has no deadline: the ledger's fence ends the wait. */
export class Preparer {
  constructor(
    private readonly api: Api,
    private readonly slots: Slots,
  ) {}

  /** `launch` is called for each claim on a lent host, last, because a host keeps an accepted task only so long. */
  async prepare(
    claims: readonly Claim[],
    launch: (claim: Claim) => Promise<void>,
  ): Promise<Hitch | undefined> {
    const withVolumes = claims.filter(({ volumes }) => volumes);
    const together = claims.length > 1 || withVolumes.length > 0;
    // A dry run finds a refused or outdated claim before any member is bound, and before volumes are made.
    const rehearsal = () =>
      together ? this.each('rehearsal', claims, (claim) => rehearse(this.api, claim)) : undefined;
    let hitch = await rehearsal();
    if (!hitch && withVolumes.length > 0)
      hitch = (await this.bindVolumes(withVolumes)) ?? (await rehearsal());
    // A launch asks nothing of the API server, so it takes no slot.
    return (
      hitch ??
      firstHitch(
        'launch',
        claims.filter((claim) => claim.launch),
        launch,
        (attempt) => attempt(),
      )
    );
  }

  private async bindVolumes(claims: readonly Claim[]): Promise<Hitch | undefined> {
    const { api } = this;
    const unbound = new Set(claims);
    let hitch = await this.each('volumes', claims, (claim) => requestVolumes(api, claim));
    for (let delay = FIRST_POLL_MS; !hitch && unbound.size > 0; delay = Math.min(2 * delay, MAX_POLL_MS)) {
      await sleep(delay, api.signal);
      hitch = await this.each('volumes', [...unbound], async (claim) => {
        if (await volumesAreBound(api, claim)) unbound.delete(claim);
        else if ((await readPod(api, claim))?.metadata.resourceVersion !== claim.pod.version)
          throw new Error('the pod has changed');
      });
    }
    return hitch;
  }

  /** Holds a slot only for the requests, so that a slow provisioner holds up no other pod. */
  private each(
    step: Hitch['step'],
    claims: readonly Claim[],
    act: (claim: Claim) => Promise<void>,
  ): Promise<Hitch | undefined> {
    return firstHitch(step, claims, act, (attempt) => this.slots.run(attempt));
  }
}

async function firstHitch(
  step: Hitch['step'],
  claims: readonly Claim[],
  act: (claim: Claim) => Promise<void>,
  run: (attempt: () => Promise<void>) => Promise<void>,
): Promise<Hitch | undefined> {
  let hitch: Hitch | undefined;
  const attempt = async (claim: Claim) => {
    if (!hitch)
      await act(claim).catch((error: unknown) => (hitch ??= { claim, step, problem: messageOf(error) }));
  };
  await Promise.all(claims.map((claim) => run(() => attempt(claim))));
  return hitch;
}
