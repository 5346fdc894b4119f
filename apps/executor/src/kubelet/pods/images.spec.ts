import { expect, test } from 'vitest';
import { credentialsFor, imageForKubelet, parseImage } from './images.js';

test.each([
  ['nginx', 'docker.io/library/nginx'],
  ['team/app:1', 'docker.io/team/app:1'],
  ['localhost/app', 'localhost/app'],
  ['images.test:5000/a/b:1@sha256:ab', 'images.test:5000/a/b:1@sha256:ab'],
  ['sha256:ab', 'docker.io/library/sha256:ab'],
])('%s is %s', (image, full) => expect(imageForKubelet('u1', image, false)).toBe(full));

test("a private image has a name of the pod's own, which no pod may ask for", () => {
  const own = imageForKubelet('u1', 'images.test/app:1', true);
  expect(own).not.toBe(imageForKubelet('u2', 'images.test/app:1', true));
  expect(() => imageForKubelet('u2', own, false)).toThrow('valid registry');
});

test.each([
  ['images.test', 'images.test/app', true],
  ['https://images.test/v2/', 'images.test/app', true],
  ['https://index.docker.io/v1/', 'team/app', true],
  ['*.images.test', 'eu.images.test/app', true],
  ['e*1.images.test', 'eu1.images.test/app', true],
  ['images.test/team', 'images.test/team/app', true],
  ['images.test/team', 'images.test/other/app', false],
  ['*.test', 'eu.images.test/app', false],
  ['images.test', 'images.test:5000/app', false],
  ['images.test', 'images.test.example/app', false],
])('a login for %s serves %s: %s', (key, image, serves) => {
  const login = { username: 'a', password: 'b' };
  expect(credentialsFor(parseImage(image), [{ [key]: login }])).toEqual(serves ? [login] : []);
});
