import { mount, node, pod, storageClass, volumeClaim } from '@tender/harness';
import { expect, test } from 'vitest';
import { World } from '../world.fixture.js';

test('a claim whose node is selected is judged before a smaller one, as in kube-scheduler', () => {
  const large = volumeClaim('large', { size: '3Gi' });
  large.metadata.annotations = { 'volume.kubernetes.io/selected-node': 'n2' };
  const world = new World([node('n1'), node('n2'), storageClass(), volumeClaim('small'), large]);

  expect(world.verdicts(pod('p', { volumes: [mount('small'), mount('large')] }))).toEqual({
    n1: 'claim large needs 3Gi of class late, and it is being provisioned for another node',
    n2: 'claim large needs 3Gi of class late, and no such volume is free here',
  });
});

test('claims of one size are judged in the order that the pod lists them', () => {
  const world = new World([node('n1'), storageClass(), volumeClaim('a'), volumeClaim('b')]);

  expect(world.verdicts(pod('p', { volumes: [mount('b'), mount('a')] }))).toEqual({
    n1: 'claim b needs 1Gi of class late, and no such volume is free here',
  });
});
