import { mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { temporaryFolder } from '@tender/harness';
import { expect, test } from 'vitest';
import { makeStateFolder, removeAbandonedFolders } from './state-folder.js';

test("a dead executor's folder is removed, and a live one's and any other stays", async () => {
  const parent = join(temporaryFolder(), 'not yet');
  const live = makeStateFolder(parent, temporaryFolder());
  for (const name of [`tender-executor_${process.pid}_earlier.1_abcdef`, 'unrelated'])
    mkdirSync(join(parent, name, 'runtime'), { recursive: true });
  await removeAbandonedFolders(parent, { warn: expect.fail });
  expect(readdirSync(parent).sort()).toEqual([basename(live), 'unrelated']);
  expect(statSync(live).mode & 0o777).toBe(0o700);
});

test('a link does not lead the folder into the sandbox', () => {
  const [sandbox, link] = [temporaryFolder(), join(temporaryFolder(), 'link')];
  symlinkSync(sandbox, link);
  expect(() => makeStateFolder(join(link, 'state'), sandbox)).toThrow('is in the Mesos sandbox');
  expect(readdirSync(sandbox)).toEqual([]);
});
