import assert from 'node:assert/strict';
import { apply, getPod, podOf, podSpec, processOf, reaches } from './cluster.js';
import { sh, step } from './shell.js';

const MIB = 2 ** 20;
const EVICTED = { phase: 'Failed', reason: 'Evicted' };

const freeBytes = async () => Number(await sh('df --output=avail --block-size=1 / | tail -1'));

/** It needs the running pod `web`. */
export function testDisk(): void {
  step('a pod above its `ephemeral-storage` limit, or a `sizeLimit`, is evicted', async () => {
    const write = (path: string) => `dd if=/dev/zero of=${path} bs=1M count=3; sleep 1000`;
    await apply(
      podOf('limited', podSpec(write('/a'), { resources: { limits: { 'ephemeral-storage': '2Mi' } } })),
      podOf('scratch', {
        ...podSpec(write('/scratch/a'), { volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }] }),
        volumes: [{ name: 'scratch', emptyDir: { sizeLimit: '2Mi' } }],
      }),
    );
    assert.match((await reaches('limited', EVICTED)).status?.message ?? '', /limit.* 2Mi/);
    assert.match((await reaches('scratch', EVICTED)).status?.message ?? '', /EmptyDir volume "scratch"/);
  });

  step("a pod that fills the default disk is evicted, and takes none of the owner's", async () => {
    const [free, web] = [await freeBytes(), await processOf('web')];
    // Writing gigabytes would take an emulated machine too long.
    const fill = 'for size in 256M 8M; do while fallocate -l $size /$((++n)); do :; done; done; sleep 1000';
    await apply(podOf('glutton', podSpec(fill)));
    const { status } = await reaches('glutton', EVICTED);
    assert.match(status?.message ?? '', /low on resource: ephemeral-storage/);
    assert(free - (await freeBytes()) < 100 * MIB);
    assert.equal(await processOf('web'), web);
    assert.equal((await getPod('web')).status?.phase, 'Running');
  });
}
