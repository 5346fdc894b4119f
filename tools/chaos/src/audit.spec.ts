import { expect, test } from 'vitest';
import { Audit } from './audit.js';
import { formatReport, reportOf } from './report.js';

const seen = (name, nodeName, phase = 'Pending') => ({
  metadata: { name },
  spec: { nodeName },
  status: { phase },
});

/** Any two of its pods fill a node. */
function auditOf(...names) {
  const audit = new Audit();
  for (const name of names) audit.expect(name, 2000);
  return audit;
}

function finish(audit, name) {
  audit.release(name);
  audit.remove(name);
}

const verdictOf = (audit) => reportOf(1, [{ fault: 'first' }, { fault: 'second' }], audit);

test('room that is used again after it was freed is sound', () => {
  const audit = auditOf('a', 'b', 'c');
  for (const name of ['a', 'b']) audit.observe(seen(name, 'n'), 0);
  finish(audit, 'a');
  audit.observe(seen('c', 'n'), 0);
  for (const name of ['b', 'c']) finish(audit, name);
  audit.close();

  expect(verdictOf(audit)).toMatchObject({ sound: true, total: { survived: 2, podsBound: 3 }, findings: [] });
});

test('an overcommit is found at its Binding, though it has passed by the end', () => {
  const audit = auditOf('a', 'b', 'c');
  for (const name of ['a', 'b']) audit.observe(seen(name, 'n'), 0);
  audit.during = 1;
  // A pod holds its room until it has gone.
  audit.release('a');
  audit.observe(seen('c', 'n'), 0);
  for (const name of ['a', 'b', 'c']) finish(audit, name);
  audit.close();

  const report = verdictOf(audit);
  expect(report).toMatchObject({
    sound: false,
    faults: [{ survived: true }, { survived: false, nodesOvercommitted: 1 }],
  });
  expect(formatReport(report)).toContain('second: n holds 6000m of 4000m CPU: a, b, c');
});

test('a list is judged as one instant', () => {
  const audit = auditOf('a', 'b', 'c', 'd');
  for (const name of ['a', 'b']) audit.observe(seen(name, 'n'), 0);
  audit.release('a');
  audit.observeList([seen('c', 'n'), seen('b', 'n')], 0);
  expect(audit.overcommits).toEqual([]);

  audit.observeList([seen('d', 'n'), seen('c', 'n'), seen('b', 'n')], 0);
  expect(audit.overcommits).toHaveLength(1);
});

test.for([
  ['was never bound', (audit) => audit.observe(seen('a'), 0)],
  ['was left stuck on n', (audit) => audit.observe(seen('a', 'n'), 0)],
  ['ended: Failed', (audit) => audit.observe(seen('a', 'n', 'Failed'), 0)],
  ['was deleted', (audit) => [[seen('a', 'n')], []].forEach((list) => audit.observeList(list, 0))],
])('a pod that %s is lost', ([problem, happen]) => {
  const audit = auditOf('a');
  happen(audit);
  audit.close();

  expect(verdictOf(audit)).toMatchObject({
    sound: false,
    total: { survived: 1, podsLost: 1 },
    findings: [{ subject: 'a', problem }],
  });
});

test('a fault that could not be seen through is not survived', () => {
  expect(reportOf(1, [{ fault: 'first', problem: 'nothing resumed' }], auditOf()).sound).toBe(false);
});
