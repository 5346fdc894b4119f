import { DUE } from '@tender/contracts';
import { eventually, settled, type TestCluster } from '@tender/harness';
import { expect } from 'vitest';
import { joinBus } from './bus-client.js';

const REFUSALS_TO_A_MINUTE = 8;

/**
 * Has the pods refused until their backoff is a full minute. That is longer than any expectation waits, so
 * one that is bound afterwards was placed for the change that helped it.
 */
export async function exhaustBackoff(cluster: TestCluster, ...names: string[]): Promise<void> {
  const bus = await joinBus(cluster);
  const uids = await Promise.all(names.map(async (name) => (await cluster.pod(name)).metadata.uid));
  const pods = uids.map((uid) => ({ uid, version: '0', quiet: false }));
  const refusals = async () => (await cluster.metric('tender_offers_verdicts_total', { kind: 'waits' })) ?? 0;
  for (let round = 0; round < REFUSALS_TO_A_MINUTE; round++) {
    const before = await refusals();
    await bus.request(DUE, { pods }, { timeoutMs: 30_000 });
    await eventually(async () => expect(await refusals()).toBeGreaterThanOrEqual(before + uids.length));
  }
  await settled(cluster);
}
