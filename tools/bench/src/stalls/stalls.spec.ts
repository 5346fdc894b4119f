import { spawnSync } from 'node:child_process';
import { temporaryFolder } from '@tender/harness';
import { expect, test } from 'vitest';
import { allMet, inTime, never, none, under } from './figures.js';
import { PauseMeter } from './pause-meter.js';

test('one missed target misses the workload, and a pod that was never bound misses its target', () => {
  const met = [under(2, 'a', 1.9), inTime('b', 80), none('c', 0), never('d', false), { name: 'e', value: 9 }];
  expect(allMet(met)).toBe(true);
  for (const missed of [
    under(2, 'a', 2),
    under(2, 'a', null),
    inTime('b', null),
    none('c', 1),
    never('d', true),
  ])
    expect(allMet([...met, missed])).toBe(false);
});

test('the meter sees all the CPU that a process uses in one piece', () => {
  const meter = new PauseMeter(temporaryFolder());
  expect(() => meter.longestPauseMs(0)).toThrow('recorded nothing');
  const program = `
    const cpuMs = () => Object.values(process.threadCpuUsage()).reduce((a, b) => a + b) / 1000;
    for (const until = cpuMs() + 300; cpuMs() < until; );
    setTimeout(() => {}, 50);`;
  expect(spawnSync(process.execPath, [meter.nodeFlag, '--eval', program]).status).toBe(0);
  expect(meter.longestPauseMs(0)).toBeGreaterThanOrEqual(300);
});
