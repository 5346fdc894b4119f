import { expect, test } from 'vitest';
import { HOSTNAME, podOf, TAINT, ZONE } from '../actors/pod-shapes.js';
import { brokenAntiAffinity, brokenNodeRule, lackOfRoom, placedOn } from './rules.js';

const pod = (nodeName, shape = {}) =>
  placedOn(podOf('other', { app: 'web', cpu: 1000, memoryMi: 1, priority: 0, ...shape }), nodeName);
const node = (name, zone, spec = {}) => ({
  metadata: { name, labels: { [HOSTNAME]: name, [ZONE]: zone } },
  spec,
});
const nodes = [
  node('a1', 'a'),
  node('a2', 'a', { taints: [TAINT] }),
  node('b1', 'b'),
  node('b2', 'b', { unschedulable: true }),
];

test('room may be filled, but not exceeded', () => {
  const room = { cpu: 2000, memory: 2 * 2 ** 20, pods: 2 };
  const lack = (less, shape) => lackOfRoom(pod('a1', shape), [pod('a1', shape)], { ...room, ...less });
  expect(lack({})).toBeUndefined();
  for (const resource of Object.keys(room))
    expect(lack({ [resource]: room[resource] - 1 })).toContain(resource);
  expect(lack({}, { hostPort: 80 })).toBe('other holds port 80');
});

test("either pod's anti-affinity keeps the two out of one domain", () => {
  const shy = (nodeName, key) => pod(nodeName, { app: 'db', avoids: { key, app: 'web' } });
  const clashes = (one, other) => !!brokenAntiAffinity(one, { nodes, pods: [other] });
  expect([clashes(shy('a1', ZONE), pod('a2')), clashes(pod('a2'), shy('a1', ZONE))]).toEqual([true, true]);
  expect([clashes(shy('a1', ZONE), pod('b1')), clashes(shy('a1', HOSTNAME), pod('a2'))]).toEqual([
    false,
    false,
  ]);
});

test.each([
  ['a2', {}, 'it does not tolerate dedicated'],
  ['a2', { tolerates: [TAINT.key] }, undefined],
  ['b2', {}, 'the node is cordoned'],
  ['c1', {}, 'the node does not exist'],
  ['b1', { selector: { [ZONE]: 'a' } }, 'the node is not selected'],
  ['a1', { spreads: true }, 'it makes the skew 2'],
  ['b1', { spreads: true }, undefined],
  ['a1', { spreads: true, selector: { [ZONE]: 'a' } }, undefined],
])('on %s, beside one pod in zone a, %j gives: %s', (nodeName, shape, broken) => {
  expect(brokenNodeRule(pod(nodeName, shape), { nodes, pods: [pod('a1')] })).toBe(broken);
});
