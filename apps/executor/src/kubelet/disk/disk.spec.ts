import { linkSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkLimits, chooseVictim, limitsOf, shortageOf } from './evictions.js';
import { diskFactsOf } from './filesystem.js';
import { cutLog, longLogs } from './finished-logs.js';
import { chooseDiskSize } from './lent-size.js';
import { imagesWantedBy, unusedImages } from './unused-images.js';

const [MIB, GIB] = [2 ** 20, 2 ** 30];

function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'tender-disk-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each([
  { name: 'the default is modest', free: 500, lent: 10 },
  { name: 'the default is half of what a small disk can spare', free: 8, lent: 3 },
  { name: 'all that can be spared may be asked for', wanted: 6, free: 8, lent: 6 },
  { name: 'more is refused', wanted: 7, free: 8, problem: '--disk 7Gi is more than the 6Gi that is free' },
  { name: 'a full disk is refused', free: 1, problem: '64Mi, is more than the 0 that is free' },
  { name: 'a restart keeps the size', wanted: 7, free: 0, mountedBytes: 4 * GIB, isTakeOver: true, lent: 4 },
  { name: 'a full disk does not strand running pods', wanted: 7, free: 0, isTakeOver: true, lent: 7 },
])('$name', ({ wanted, free, lent, problem, mountedBytes, isTakeOver = false }) => {
  const facts = { freeBytes: free * GIB, mountedBytes, isTakeOver };
  const chosen = chooseDiskSize(wanted && wanted * GIB, 2 * GIB, facts);
  if (problem) expect(chosen.problem).toContain(problem);
  else expect(chosen).toEqual({ bytes: lent * GIB });
});

test('the file that a reboot left does not decide the size', () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'containers.ext4'), 'left');
  expect(diskFactsOf(folder)).toMatchObject({ mountedBytes: undefined, isTakeOver: false });
});

const limited = (name, limit, more = {}) => ({
  name,
  resources: { limits: { 'ephemeral-storage': limit } },
  ...more,
});
const mebibytes = (amounts = {}) =>
  new Map(Object.entries(amounts).map(([name, amount]) => [name, amount * MIB]));
const SPEC = {
  initContainers: [limited('sidecar', '1Mi', { restartPolicy: 'Always' }), limited('init', '3Mi')],
  containers: [limited('a', '2Mi'), limited('b', '4Mi'), { name: 'free' }],
  volumes: [
    { name: 'disk', emptyDir: { sizeLimit: '3Mi' } },
    { name: 'zero', emptyDir: { sizeLimit: '0' } },
    { name: 'config' },
  ],
};

test.each([
  { name: 'each limit may be reached', containers: { a: 2, b: 2 }, emptyDirs: { disk: 3 } },
  { name: 'a sizeLimit of 0 is none', emptyDirs: { zero: 5 } },
  { name: 'exited containers count for nothing', exited: 100 * MIB },
  {
    name: 'a volume is named first',
    containers: { a: 9 },
    emptyDirs: { disk: 4 },
    says: 'volume "disk" exceeds',
  },
  { name: 'a container without a limit counts for the pod', containers: { free: 8 }, says: 'containers 7Mi' },
  { name: 'a sidecar has its own limit', containers: { sidecar: 2 }, says: 'Container sidecar exceeded' },
])('$name', ({ containers, emptyDirs, exited = 0, says }) => {
  const usage = { containers: mebibytes(containers), emptyDirs: mebibytes(emptyDirs), other: 0, exited };
  expect(checkLimits(limitsOf(SPEC), usage)).toEqual(
    says && { message: expect.stringContaining(says), disrupted: false },
  );
});

test('a request protects bytes, and no inodes', () => {
  const shortOf = (bytes, inodes) =>
    shortageOf({ usedBytes: 0, bytes: { total: 1000, free: bytes }, inodes: { total: 100, free: inodes } });
  const pods = [
    { uid: 'small', used: 10, requestBytes: 0 },
    { uid: 'large', used: 600, requestBytes: 550 },
    { uid: 'greedy', used: 300, requestBytes: 100 },
  ];
  expect(shortOf(50, 5)).toBeUndefined();
  expect(chooseVictim(shortOf(49, 5), pods)).toMatchObject({ uid: 'greedy', excess: 200 });
  expect(chooseVictim(shortOf(50, 4), pods)).toMatchObject({ uid: 'large' });
});

test('only pulled images that nothing keeps are unused, under all their names', () => {
  const row = (name, digest, labels = '-') =>
    `${name}  application/json sha256:${digest} 1.2 MiB linux/amd64 ${labels}`;
  const pulled = (name, digest, labels) =>
    [`${name}:latest`, `${name}@sha256:${digest}`, `sha256:c${digest}`].map((it) => row(it, digest, labels));
  const listing = [
    'REF TYPE DIGEST SIZE PLATFORMS LABELS',
    row('a.test/archive:1', 1),
    ...pulled('a.test/archived-too', 2),
    ...pulled('a.test/pause', 3, 'io.cri-containerd.pinned=pinned'),
    ...pulled('docker.io/library/nginx', 4),
    ...pulled('a.test:5000/app', 5),
    ...pulled('a.test/old', 6),
  ].join('\n');
  const images = { a: { image: 'nginx' }, b: { image: 'a.test:5000/app:v1@sha256:5' } };
  expect(unusedImages(listing, new Set(['sha256:2', ...imagesWantedBy({ uid: 'u', images })]))).toEqual([
    'a.test/old:latest',
    'a.test/old@sha256:6',
    'sha256:c6',
  ]);
});

test("an ended pod's log is cut to its last whole lines, and a running pod's is left", async () => {
  const disk = scratchFolder();
  const [running, ended, kept] = ['logs/running', 'logs/ended', 'kept-logs/ended'].map((pod) => {
    mkdirSync(join(disk, pod, 'main'), { recursive: true });
    return join(disk, pod, 'main/0.log');
  });
  const lines = (from) =>
    Array.from({ length: 1000 - from }, (_, index) => `${from + index}\n`.padStart(1000)).join('');
  for (const path of [running, ended]) writeFileSync(path, lines(0));
  linkSync(ended, kept);
  const logs = await longLogs(disk, [join(disk, 'logs/running')]);
  expect(logs).toHaveLength(1);
  await cutLog(logs[0].path);
  expect([running, ended, kept].map((path) => readFileSync(path, 'utf8'))).toEqual([0, 935, 935].map(lines));
});
