import { NAMES, recordOfConfigMap } from '@tender/contracts';
import { expect, test } from 'vitest';
import { addressProblemOf, hostAddressOf } from '../hosts/addresses.js';
import { Host } from '../hosts/host.js';
import { INVITED } from '../sources/invited/invited-source.js';
import { endPatch } from './ended-node.js';
import { newNode, nodePatch, statusPatch } from './virtual-node.js';

const { offerOf } = INVITED;
const TERMS = {
  schedulerName: 'tender',
  leaseNamespace: 'kube-system',
  providerId: 'x://{node}',
  logs: { address: '127.0.0.1', port: 1 },
};
const LOAN = {
  resources: { cpu: 1500, memory: 2 ** 30 + 1, pods: 110, 'example.com/gpu': 1000, 'ephemeral-storage': 0 },
  ports: { from: 1, to: 2 },
  labels: { template: 'study' },
  allows: [],
  simulated: true,
  architecture: 'amd64',
};

function hostWith(loan = {}, invitation = {}) {
  const host = new Host('desk', { epoch: 1, counter: 0 }, 60_000);
  host.invitation = { expiresAt: new Date(5000).toISOString(), ...invitation };
  host.observeReport(
    {
      agent: 'a',
      revision: 1,
      answers: host.question,
      closesAt: 8000,
      state: 'open',
      tasks: [],
      loan: { ...LOAN, ...loan },
    },
    0,
  );
  return Object.assign(host, { inSync: true });
}

test('a Node that was just written needs no more writes', () => {
  const host = hostWith();
  expect(nodePatch(host, LOAN, TERMS, newNode(host, LOAN, TERMS))).toBeUndefined();
  const status = statusPatch(host, LOAN, TERMS, undefined, 'then');
  expect(statusPatch(host, LOAN, TERMS, status, 'now')).toBeUndefined();
});

test("the Node of an ended loan is in no domain of its host's", () => {
  const { labels } = endPatch(newNode(hostWith(), LOAN, TERMS), '2030-01-01T00:00:00Z').metadata;
  expect(labels).toEqual({
    'kubernetes.io/hostname': null,
    template: null,
    'scheduling.tender/ended': 'true',
  });
});

test('a new loan takes away the labels and resources of the old one', () => {
  const host = hostWith();
  const next = { ...LOAN, labels: {}, simulated: false, resources: { cpu: 1000 } };
  expect(nodePatch(host, next, TERMS, newNode(host, LOAN, TERMS)).metadata.labels).toEqual({
    template: null,
    [NAMES.simulatedLabel]: null,
  });
  const status = statusPatch(host, LOAN, TERMS, undefined, 'then');
  expect(statusPatch(host, next, TERMS, status, 'now')).toMatchObject({
    allocatable: { cpu: '1', 'example.com/gpu': null },
  });
});

test('an offer ends with the loan or the invitation, and other terms have another id', () => {
  const offers = [{}, { until: 9000 }, { until: 3000 }].map((loan) => offerOf(hostWith(loan), true, 0));
  expect(offers).toMatchObject([{ until: 5000 }, { until: 5000 }, { until: 3000 }]);
  expect(new Set(offers.map(({ id }) => id)).size).toBe(3);
});

test.each([
  [{ labels: { [NAMES.lent]: 'false' } }, `the label ${NAMES.lent} is not a host's to set`],
  [{ resources: { gpu: 1 } }, 'gpu is not a resource that can be lent'],
  [{ resources: { pods: 251 } }, 'it lends more than 250 pods'],
])('a host that lends %j has no offer', (loan, reason) => {
  expect(offerOf(hostWith(loan), true, 0)).toBe(`cannot be used: ${reason}`);
});

test.each([
  ['192.0.2.7', undefined, true],
  ['192.0.2.7', [], false],
  ['192.0.2.7', ['192.0.2.0/24'], true],
  ['192.0.2.7', ['198.51.100.0/24', '2001:db8::/32'], false],
  ['2001:db8::7', ['2001:db8::/32'], true],
  ['127.0.0.1', undefined, false],
  ['::ffff:127.0.0.1', undefined, false],
  ['::1', undefined, false],
])('the address %s, invited for %j, is believed: %s', (address, addresses, believed) => {
  expect(hostAddressOf(hostWith({ address }, { addresses }))).toBe(believed ? address : undefined);
});

test('an offer has only the ports that the host can give, and changes with them', () => {
  const host = hostWith();
  const before = offerOf(host, true, 0);
  host.observeReport({ ...host.report, revision: 2, usablePorts: [] }, 0);
  expect(offerOf(host, true, 0)).toMatchObject({ usablePorts: [], id: expect.not.stringMatching(before.id) });
});

test.each([
  [undefined, [], undefined],
  ['192.0.2.7', ['192.0.2.0/24'], undefined],
  ['192.0.2.7', [], 'no range was allowed with tender invite --address'],
  ['192.0.2.7', ['198.51.100.0/24'], 'it is outside the ranges of tender invite --address'],
  ['127.0.0.1', ['0.0.0.0/0'], 'it is a loopback, link-local, multicast or unspecified one'],
])('the problem with the address %s, invited for %j: %s', (address, addresses, problem) => {
  expect(addressProblemOf(hostWith({ address }, { addresses }))).toBe(problem);
});

test('a record as the first release wrote it covers every namespace and any ordinary address', () => {
  const text =
    '{"format":1,"schedulerName":"tender","node":"desk","expiresAt":"2100-01-01T00:00:00.000Z","user":"UA"}';
  const host = hostWith({ address: '192.0.2.7' }, recordOfConfigMap({ data: { 'invitation.json': text } }));
  host.inSync = true;
  expect(hostAddressOf(host)).toBe('192.0.2.7');
  expect(offerOf(host, true, 0)).toMatchObject({ node: 'desk', namespaces: undefined });
});
