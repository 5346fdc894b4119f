import { expect, test } from 'vitest';
import { judge } from './verdicts.js';

const rows = [
  { figure: 'seconds', label: 'time', decimals: 1, judged: true },
  { figure: 'other', label: 'other', decimals: 1 },
];
const run = (ours, theirs) => ({
  tender: { seconds: ours, other: 9 },
  'kube-controller-manager': { seconds: theirs, other: 1 },
});

test.each([
  { name: 'a tie is no slower', runs: [run(2, 2)], ratio: 1, met: true },
  { name: 'a longer time misses', runs: [run(3, 2)], ratio: 1.5, met: false },
  { name: 'the median ratio counts', runs: [run(1, 2), run(90, 10), run(3, 4)], ratio: 0.75, met: true },
])('$name', ({ runs, ratio, met }) => {
  expect(judge(runs, rows)).toEqual([{ label: 'time', ratio, met }]);
});

test('one contender alone gets no verdict', () => {
  expect(judge([{ tender: { seconds: 1 } }], rows)).toEqual([]);
});
