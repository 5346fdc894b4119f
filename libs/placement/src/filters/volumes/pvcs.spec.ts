import { mount, node, pod, volumeClaim } from '@tender/harness';
import { expect, test } from 'vitest';
import { World } from '../../world.fixture.js';

const world = new World([
  node('n1'),
  volumeClaim('orphaned', { volumeName: 'gone' }),
  volumeClaim('unbound', { storageClassName: '' }),
  { ...volumeClaim('lost', { volumeName: 'gone' }), status: { phase: 'Lost' } },
]);

test.each([
  { claims: ['orphaned'], fault: 'persistentvolume "gone" not found' },
  { claims: ['orphaned', 'unbound'], fault: 'persistentvolumeclaim "unbound" is not bound' },
  {
    claims: ['unbound', 'lost'],
    fault: 'persistentvolumeclaim "lost" bound to non-existent persistentvolume "gone"',
  },
  { claims: ['lost', 'absent'], fault: 'persistentvolumeclaim "absent" not found' },
])('of the claims $claims, the fault is the one that kube-scheduler reports', ({ claims, fault }) => {
  expect(world.verdicts(pod('p', { volumes: claims.map(mount) }))).toEqual({ n1: fault });
});
