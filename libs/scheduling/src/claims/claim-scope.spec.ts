import { expect, test } from 'vitest';
import { ClaimScope } from './claim-scope.js';

const pod = (digit, createdAt) => ({ uid: `${digit.repeat(8)}-0000-4000-8000-000000000000`, createdAt });
const [listed, old, recent] = [pod('a', 1000), pod('b', 1000), pod('c', 5000)];
const membersOf = (scope) => [listed, old, recent].map((one) => scope.has(one));

test('it has the recent pods and the listed ones, also after it has been stored', () => {
  const scope = ClaimScope.of(5000, [listed, recent]);
  expect(scope.toString()).toBe('{"format":1,"createdSince":5000,"uids":"aaaaaaaa"}');
  expect(membersOf(ClaimScope.parse(scope.toString()))).toEqual([true, false, true]);
});

test('a scope without recent pods stays so when it is stored', () => {
  expect(membersOf(ClaimScope.parse(ClaimScope.of(Infinity, [listed]).toString()))).toEqual([
    true,
    false,
    false,
  ]);
  expect(ClaimScope.parse(ClaimScope.NONE.toString()).isEmpty).toBe(true);
});

test.each([undefined, '', '{', 'null', '{"format":1}', '{"format":2,"createdSince":null,"uids":""}'])(
  'the annotation %s leaves every pod to be fenced',
  (text) => expect(membersOf(ClaimScope.parse(text))).toEqual([true, true, true]),
);

test('more pods than an annotation can list give a scope of all', () => {
  const pods = (count) =>
    Array.from({ length: count }, (_, at) => ({ uid: at.toString(16).padStart(8, '0'), createdAt: 0 }));
  expect(ClaimScope.of(5000, pods(16_384)).toString().length).toBeLessThan(200 * 1024);
  expect(membersOf(ClaimScope.of(5000, pods(16_385)))).toEqual([true, true, true]);
});
