import { expect, test } from 'vitest';
import { describeContainers, describeUpdate } from './describe.js';

test('an update that omits a volume leaves its files, also inside another mount', () => {
  const volumeMounts = [
    { name: 'outer', mountPath: '/etc/' },
    { name: 'inner', mountPath: '/etc/app' },
  ];
  const bodyWith = (volumes: Record<string, string>) => ({
    metadata: { name: 'web' },
    spec: { containers: [{ name: 'app', image: 'app', volumeMounts }] },
    volumes: Object.entries(volumes).map(([name, path]) => ({ name, files: [{ path, data: '' }] })),
  });
  const [was] = describeContainers({ body: bodyWith({ outer: 'a', inner: 'b' }), devices: {} }, 'desk', 0);
  const pathsAfter = (volumes) => Object.keys(describeUpdate(was, bodyWith(volumes), 1).files);
  expect(pathsAfter({ outer: 'c' })).toEqual(['/etc/app/b', '/etc/c']);
  expect(pathsAfter({ inner: 'c' })).toEqual(['/etc/a', '/etc/app/c']);
});
