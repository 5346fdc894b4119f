import { containersOf } from '@tender/kube-model';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { amountIn, peakRequestOf, requestOf, stagesOf, sum } from './containers.js';
import { assignDevices } from './devices.js';
import { withLimits } from './limits.js';

const LENT = { cpu: 4000, memory: 2 ** 30 };
const cpu = (request?: string, limit?: string) => ({
  resources: { requests: request && { cpu: request }, limits: limit && { cpu: limit } },
});
const sidecar = (container) => ({ ...container, restartPolicy: 'Always' });

test.each([
  { name: 'a lone container may use the whole loan', spec: { containers: [{}] }, gets: ['0-4'] },
  { name: 'a limit within the loan stays', spec: { containers: [cpu('1', '2')] }, gets: ['1-2'] },
  { name: 'a limit beyond it is cut', spec: { containers: [cpu('1', '16')] }, gets: ['1-4'] },
  { name: 'a limit of zero is none', spec: { containers: [cpu('0', '0')] }, gets: ['0-4'] },
  {
    name: 'those without one share what is left',
    spec: { containers: [cpu('1', '1'), cpu('1'), cpu('0')] },
    gets: ['1-1', '1-1.995', '0-1.005'],
  },
  {
    name: 'limits that add up to too much give way',
    spec: { containers: [cpu('1', '4'), cpu('1', '4')] },
    gets: ['1-2', '1-2'],
  },
  {
    name: 'an init container runs alone',
    spec: { initContainers: [{}], containers: [{}, {}] },
    gets: ['0-4', '0-2', '0-2'],
  },
  {
    name: 'a sidecar leaves room for a later init container',
    spec: { initContainers: [sidecar(cpu('1')), cpu('3', '3')], containers: [cpu('1')] },
    gets: ['1-1', '3-3', '1-2'],
  },
  {
    name: "under the pod's own limit, containers share",
    spec: { ...cpu('1', '8'), containers: [{}, cpu('1', '6')] },
    gets: ['0-4', '1-4'],
    podLimit: '4',
  },
])('$name', ({ spec, gets, podLimit }) => {
  const limited = withLimits(spec, LENT);
  expect(containersOf(limited).map(({ resources: r }) => `${r.requests.cpu}-${r.limits.cpu}`)).toEqual(gets);
  expect(limited.resources?.limits.cpu).toBe(podLimit);
});

test('limits never add up to more than the loan, and change no request', async () => {
  const container = fc
    .tuple(fc.integer({ min: 10, max: 600 }), fc.option(fc.nat(6000)), fc.boolean())
    .map(([request, extra, isSidecar]) => ({
      ...cpu(`${request}m`, extra === null ? undefined : `${request + extra}m`),
      restartPolicy: isSidecar ? 'Always' : undefined,
    }));
  const specs = fc.record({
    initContainers: fc.array(container, { maxLength: 3 }),
    containers: fc.array(container, { minLength: 1, maxLength: 3 }),
  });
  await fc.assert(
    fc.asyncProperty(specs, async (spec) => {
      const limited = withLimits(spec, LENT);
      for (const resource of ['cpu', 'memory']) {
        const limitOf = (one) => amountIn(one.resources.limits, resource);
        expect(peakRequestOf(limited, resource)).toBe(peakRequestOf(spec, resource));
        for (const stage of stagesOf(limited))
          expect(sum(stage.map(limitOf))).toBeLessThanOrEqual(LENT[resource]);
        for (const one of containersOf(limited))
          expect(limitOf(one)).toBeGreaterThanOrEqual(Math.max(requestOf(one, resource), 1));
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('containers that run together get distinct devices, which leave their resources', () => {
  const wants = (name, count) => ({ name, resources: { limits: { cpu: '1', 'example.com/x': `${count}` } } });
  const { spec, devices } = assignDevices(
    {
      initContainers: [sidecar(wants('side', 1)), wants('init', 2)],
      containers: [wants('a', 1), wants('b', 1)],
    },
    { 'example.com/x': ['x=0', 'x=1', 'x=2'] },
  );
  expect(devices).toEqual({ side: ['x=0'], init: ['x=1', 'x=2'], a: ['x=1'], b: ['x=2'] });
  expect(containersOf(spec).map(({ resources }) => resources.limits)).toEqual(Array(4).fill({ cpu: '1' }));
});
