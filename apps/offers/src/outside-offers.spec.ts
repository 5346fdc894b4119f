import { annotationsOfTask, NAMES, OFFER_LIFE_MS } from '@tender/contracts';
import { container, inGang, node, numbered, pod } from '@tender/harness';
import { describe, expect, test } from 'vitest';
import { Desk } from './desk.fixture.js';

const OFFER = { id: 'one', node: 'host', source: 'lent', ports: { from: 31000, to: 31002 }, allows: [] };
const NO_OFFER = expect.stringContaining('offer no room now');

const willing = (name, options?) =>
  pod(name, { tolerations: [{ key: NAMES.lent, operator: 'Exists' }], ...options });
const serving = (name, annotations = {}, options = {}) =>
  willing(name, {
    annotations: { [NAMES.hostPortsAnnotation]: 'assign', ...annotations },
    containers: [container('app', {}, { ports: [{ containerPort: 80 }] })],
    ...options,
  });
const offer = (desk, terms = {}) =>
  desk.ledger.offers.hear({ live: [{ ...OFFER, ...terms }], rescinded: [] }, desk.now);
const portsOf = ({ claims }) => claims.flatMap(({ launch }) => launch.ports.map(({ hostPort }) => hostPort));

function deskWith(...pods) {
  const desk = new Desk([node('host', { labels: { [NAMES.lent]: 'true' } }), ...pods]);
  offer(desk);
  return desk;
}

test('an offer lives while it is repeated, lingers as a reason, and is then forgotten', () => {
  const desk = deskWith(willing('a'));
  const { offers } = desk.ledger;
  const after = (ms) => {
    offers.tick((desk.now += ms));
    return offers.of('host');
  };
  after(OFFER_LIFE_MS - 1);
  offer(desk);
  expect(after(OFFER_LIFE_MS - 1)).toEqual(OFFER);
  expect(after(1)).toContain('expired');
  expect(after(60_000)).toContain('expired');
  expect(after(60_000)).toBeUndefined();
  expect(desk.ask('a')).toEqual(NO_OFFER);
  offer(desk);
  expect([desk.woken(), desk.ask('a')]).toEqual([['a'], 'host']);
});

test('room stays debited while an offer is rescinded', () => {
  const desk = deskWith(...['a', 'b'].map((name) => willing(name, { requests: { cpu: '3' } })));
  expect(desk.decide('a').claims).toMatchObject([{ launch: { offer: 'one', requests: { cpu: 3000 } } }]);
  desk.ledger.offers.hear({ live: [], rescinded: [{ node: 'host', reason: 'is low on disk' }] }, desk.now);
  expect(desk.ask('b')).toEqual(NO_OFFER);
  offer(desk, { id: 'two' });
  expect(desk.ask('b')).toContain('Insufficient cpu');
});

test("an offer in the name of the cluster's own node changes nothing", () => {
  const desk = new Desk([node('host'), willing('a')]);
  offer(desk, { namespaces: ['other'] });
  expect(desk.decide('a').claims).toMatchObject([{ node: 'host', launch: undefined }]);
});

test('a deadline is held against the time that is left, not the time that was', () => {
  const desk = deskWith(...['a', 'b'].map((name) => willing(name, { activeDeadlineSeconds: 60 })));
  offer(desk, { until: desk.now + 60_000 });
  expect(desk.ask('a')).toBe('host');
  desk.now += 1;
  expect(desk.ask('b')).toContain('taken back before');
  offer(desk, { until: desk.now + 60_000 });
  expect([desk.woken(), desk.ask('b')]).toEqual([['b'], 'host']);
});

test('an open claim holds its ports, and a voided one frees them', () => {
  const desk = deskWith(...numbered('p', 4).map((name) => serving(name)));
  expect(numbered('p', 3).flatMap((name) => portsOf(desk.decide(name)))).toEqual([31000, 31001, 31002]);
  expect(desk.ask('p3')).toContain('too few free ports');
  desk.delete('p1');
  expect([desk.woken(), portsOf(desk.decide('p3'))]).toEqual([['p3'], [31001]]);
});

const gang = (size) =>
  numbered('g', size).map((name) =>
    serving(name, { ...inGang('g', size), [NAMES.gangOnLentAnnotation]: 'true' }),
  );

test('the members of a gang get distinct ports, or none gets any', () => {
  expect(portsOf(deskWith(...gang(3)).decide('g0'))).toEqual([31000, 31001, 31002]);
  expect(deskWith(...gang(4)).ask('g0')).toContain('there is room for 3');
});

test('a pod preempts for a port, and the port is kept for it', () => {
  const low = numbered('low', 3).map((name, priority) => serving(name, {}, { priority }));
  const desk = deskWith(...low, serving('high', {}, { priority: 10 }), serving('late'));
  for (const { metadata } of low) {
    const [{ launch }] = desk.decide(metadata.name).claims;
    const taskId = `${metadata.name}.1`;
    const annotations = annotationsOfTask({ taskId, agent: 'agent', ports: launch.ports });
    desk.edit(metadata.name, { metadata: { annotations }, spec: { nodeName: 'host' } });
  }
  desk.decide('high');
  expect(desk.evicted).toEqual(['low0']);
  desk.delete('low0');
  expect(desk.ask('late')).toMatch(/^0\/1 nodes/);
  expect(portsOf(desk.decide('high'))).toEqual([31000]);
});

test('a port that a nominee asks for by number is not assigned to another', () => {
  const containers = [container('app', {}, { ports: [{ containerPort: 80, hostPort: 31000 }] })];
  const nominee = willing('high', { containers, priority: 10, status: { nominatedNodeName: 'host' } });
  expect(portsOf(deskWith(nominee, serving('late')).decide('late'))).toEqual([31001]);
});

test('a misspelt annotation for ports is named', () => {
  expect(deskWith(serving('a', { [NAMES.hostPortsAnnotation]: 'yes' })).ask('a')).toContain(
    'is neither fixed nor assign',
  );
});

describe('an offer that is net of running pods', () => {
  const net = (cpu, ports = []) => ({ net: { resources: { cpu }, ports, least: { cpu: 10 } } });
  const asking = (name, cpu, options = {}) => willing(name, { requests: { cpu }, ...options });
  const TOO_LITTLE = expect.stringContaining('offered with too little cpu');

  test('is debited only by the claims that name it', () => {
    const desk = deskWith(
      asking('bound', '1', { nodeName: 'host' }),
      ...['a', 'b', 'c'].map((name) => asking(name, '500m')),
    );
    offer(desk, net(1000));
    expect(['a', 'b', 'c'].map((name) => desk.ask(name))).toEqual(['host', 'host', TOO_LITTLE]);
    offer(desk, { id: 'two', ...net(500) });
    expect([desk.woken(), desk.decide('c').claims]).toMatchObject([['c'], [{ launch: { offer: 'two' } }]]);
  });

  test('charges a pod that asks for nothing its least, and takes a voided claim back', () => {
    const desk = deskWith(willing('a'), willing('b'));
    offer(desk, net(19));
    expect([desk.ask('a'), desk.ask('b')]).toEqual(['host', TOO_LITTLE]);
    desk.delete('a');
    expect([desk.woken(), desk.ask('b')]).toEqual([['b'], 'host']);
  });

  test('is not preempted for', () => {
    const desk = deskWith(asking('low', '3', { nodeName: 'host' }), asking('high', '2', { priority: 10 }));
    offer(desk, net(1000));
    expect([desk.ask('high'), desk.evicted]).toEqual([TOO_LITTLE, []]);
  });

  test('gives ports from each of its ranges, and a number once whatever the protocol', () => {
    const fixed = (protocol) =>
      willing(protocol, {
        containers: [container('app', {}, { ports: [{ containerPort: 1, hostPort: 7, protocol }] })],
      });
    const desk = deskWith(serving('a'), serving('b'), fixed('TCP'), fixed('UDP'));
    offer(
      desk,
      net(1000, [
        { from: 5, to: 5 },
        { from: 7, to: 8 },
      ]),
    );
    expect(['TCP', 'a', 'b'].flatMap((name) => portsOf(desk.decide(name)))).toEqual([7, 5, 8]);
    expect(desk.ask('UDP')).toContain('too little ports');
  });

  test('may ask for patience with its launches', () => {
    const desk = deskWith(willing('a'));
    offer(desk, { ...net(1000), patienceMs: 60_000 });
    desk.ask('a');
    const lapsedAfter = (ms) => desk.ledger.claims.takeLapsed(1, desk.now + ms).map(({ reason }) => reason);
    expect([lapsedAfter(89_999), lapsedAfter(90_000)]).toEqual([
      [],
      [expect.stringContaining('did not start in time')],
    ]);
  });
});
