import { expect, test } from 'vitest';
import { ResourcePool } from './resource-pool.js';

const MIB = 2 ** 20;
const RESERVED = { reservations: [{ type: 'DYNAMIC', role: 'batch', labels: { labels: [{ key: 'k' }] } }] };

const scalar = (name, value, more = {}) => ({ name, type: 'SCALAR', scalar: { value }, ...more });
const ports = (begin, end, more = {}) => ({
  name: 'ports',
  type: 'RANGES',
  ranges: { range: [{ begin, end }] },
  ...more,
});

function poolOf(...resources) {
  const pool = new ResourcePool();
  pool.add(resources);
  return pool;
}

test('thousandths add up exactly', () => {
  const pool = poolOf(scalar('cpus', 0.1), scalar('cpus', 0.2));
  expect([1, 2, 3, 4].map(() => !!pool.take({ cpu: 100 }))).toEqual([true, true, true, false]);
});

test('a pod is never given less memory than it asks for', () => {
  expect(poolOf(scalar('mem', 100)).take({ memory: 100e6 })).toEqual([scalar('mem', 95.368)]);
  const pool = poolOf(scalar('mem', 0.001));
  expect([pool.amounts, pool.take({ memory: 1049 }), pool.take({ memory: 1048 })]).toEqual([
    { memory: 1048 },
    undefined,
    [scalar('mem', 0.001)],
  ]);
});

test('reserved room goes first, and each part keeps its reservation', () => {
  const pool = poolOf(scalar('cpus', 2), ports(10, 11), scalar('cpus', 1, RESERVED), ports(80, 80, RESERVED));
  expect(pool.take({ cpu: 1500 }, [80, 10, 10])).toEqual([
    scalar('cpus', 1, RESERVED),
    scalar('cpus', 0.5),
    ports(10, 10),
    ports(80, 80, RESERVED),
  ]);
});

test.each([
  ['too much of one resource', { cpu: 1000, memory: 2 * MIB }, []],
  ['a resource that Mesos does not have', { cpu: 1000, 'example.com/fpga': 1 }, []],
  ['a port outside the ranges', { cpu: 1000 }, [10, 12]],
])('asking for %s takes nothing', (_name, amounts, wanted) => {
  const pool = poolOf(scalar('cpus', 1), scalar('mem', 1), ports(10, 11));
  expect(pool.take(amounts, wanted)).toBeUndefined();
  expect(pool.take({ cpu: 1000, memory: MIB }, [10, 11])).toHaveLength(3);
  expect(pool.take({}, [10])).toBeUndefined();
});

test('what is given back can be taken again', () => {
  const pool = poolOf(scalar('cpus', 1), scalar('cpus', 1, RESERVED), ports(10, 11));
  const parts = pool.take({ cpu: 2000 }, [10, 11]);
  pool.giveBack(parts);
  expect([pool.take({ cpu: 2000 }, [10, 11]), pool.take({ cpu: 1 })]).toEqual([parts, undefined]);
});

test('volumes and revocable room are left alone', () => {
  const volume = scalar('disk', 5, { disk: { persistence: { id: 'theirs' } } });
  expect(poolOf(volume, scalar('disk', 1), scalar('cpus', 4, { revocable: {} })).amounts).toEqual({
    'ephemeral-storage': MIB,
  });
});
