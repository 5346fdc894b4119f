import { expect, test } from 'vitest';
import { audit, type Placement } from './audit.js';

const pods = (count: number, changes: Partial<Placement>): Placement[] =>
  Array.from({ length: count }, () => ({ node: 'a', milliCpu: 0, memoryMiB: 0, ...changes }));

test.each([
  { name: 'an exactly full node is sound', placed: pods(4, { milliCpu: 1000, memoryMiB: 8192 }) },
  { name: 'nodes are counted apart', placed: [...pods(110, {}), ...pods(110, { node: 'b' })] },
  { name: 'too much CPU', placed: pods(4, { milliCpu: 1001 }), over: 1 },
  { name: 'too much memory', placed: pods(4, { memoryMiB: 8193 }), over: 1 },
  { name: 'too many pods', placed: pods(111, {}), over: 1 },
  { name: 'unbound pods fill no node', placed: pods(111, { node: undefined }), unbound: 111 },
])('$name', ({ placed, over = 0, unbound = 0 }) => {
  expect(audit(placed)).toEqual({ overcommittedNodes: over, unboundPods: unbound, brokenGroups: 0 });
});

test.each([
  { rule: 'apart', nodes: [0, 1, 2], broken: 0 },
  { rule: 'apart', nodes: [0, 1, 1], broken: 1 },
  { rule: 'spread', nodes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], broken: 0 },
  { rule: 'spread', nodes: [0, 1, 10], broken: 1 },
  { rule: 'gang', nodes: [0, 0, 0], broken: 0 },
  { rule: 'gang', nodes: [0, 0], broken: 1 },
])('$rule on the nodes $nodes breaks $broken', ({ rule, nodes, broken }) => {
  const placed = nodes.flatMap((index) =>
    pods(1, { node: `node-${index}`, group: { rule, name: 'g', size: 3 } }),
  );
  expect(audit(placed).brokenGroups).toBe(broken);
});
