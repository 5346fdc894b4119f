import { expect, test } from 'vitest';
import { redact, redactExplanation } from './redact.js';

const HIDDEN = 'a pod of another namespace';

test.each([
  ['port 80 is held by rival/db-0', `port 80 is held by ${HIDDEN}`],
  ['remove rival/db.v2, and remove team-b/x', `remove ${HIDDEN}, and remove ${HIDDEN}`],
  ['room that is kept for 7/8 and 2 more', `room that is kept for ${HIDDEN} and 2 more`],
  ['It went to rival/a.', `It went to ${HIDDEN}.`],
  [
    'the anti-affinity of rival/db and 1 more keeps app in (web,secret) out of zone=a',
    `the anti-affinity of ${HIDDEN} and 1 more keeps the pod out of zone=a`,
  ],
  ['the anti-affinity of rival/db keeps app in (web,sec', `the anti-affinity of ${HIDDEN} keeps the pod`],
])('hides the stranger in "%s"', (text, expected) => expect(redact(text, 'team')).toBe(expected));

test.each([
  'the anti-affinity of team/db keeps app=web out of kubernetes.io/hostname=n1',
  '0/12 nodes are available: 12 Insufficient nvidia.com/gpu.',
  'For the next: 0/3 nodes are available',
  'has the taint pool/gpu:NoSchedule, which the pod does not tolerate',
  'has no label rack/id, which the pod is spread over',
  'no pod with app/tier=web runs in rack/id=7',
  'Gang ml/train starts whole',
  'port 53/UDP is held by team/dns',
])('leaves "%s"', (text) => expect(redact(text, 'team')).toBe(text));

test('every text of an explanation is covered', () => {
  const explanationWith = (text) => ({
    pod: { namespace: 'team', reason: text },
    summary: text,
    gang: { reason: text },
    misses: { pod: 'web', nodes: 1, nearest: [{ node: 'n1', reasons: [text] }] },
    smallestChange: { node: 'n1', change: text },
    victims: { count: 2, names: ['team/own', text] },
  });
  expect(redactExplanation(explanationWith('rival/db'))).toEqual(explanationWith(HIDDEN));
});
