import { realpathSync } from 'node:fs';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { findPrograms, runTool, SANDBOX_PROGRAMS, type FindOptions } from '@tender/host-os';
import { PASSED, PAYLOAD, type Part } from './parts.js';

const CHECKOUT = join(import.meta.dirname, '..');
const FOR_COMPOSE = ['docker-compose', 'etcdctl', 'prometheus'] as const;

export interface Plan {
  readonly parts: readonly Part[];
  readonly release: string | undefined;
  readonly shell: boolean;
}

/** A disk with all that the guest would otherwise fetch: the packed Tender, Node, the servers and the tests. */
export async function makePayloadDisk(scratch: string, plan: Plan, options: FindOptions): Promise<string> {
  const { parts, release } = plan;
  const folder = join(scratch, 'payload');
  const run = (path: string, args: string[], cwd = CHECKOUT) =>
    runTool(path, args, { cwd, signal: options.signal });
  await mkdir(join(folder, 'bin'), { recursive: true });
  const wanted = [...SANDBOX_PROGRAMS, 'kubelet', ...(parts.includes('compose') ? FOR_COMPOSE : [])] as const;
  for (const path of Object.values(await findPrograms(wanted, options)))
    await copyFile(path, join(folder, 'bin', basename(path)));
  await run('cp', ['-a', dirname(dirname(realpathSync(process.execPath))), join(folder, 'node')]);

  options.progress?.('Packing Tender');
  await run('npm', ['pack', '--pack-destination', folder]);
  await copyFile(join(import.meta.dirname, 'guest-tests.mjs'), join(folder, 'tests.mjs'));
  if (release) await copyFile(release, join(folder, 'release.mjs'));
  if (parts.includes('image') || parts.includes('compose')) {
    options.progress?.("Filling npm's cache for the image's build");
    const [source, install] = [join(folder, 'source'), join(scratch, 'install')];
    for (const path of [source, install]) await mkdir(path);
    const copy = 'git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$0"';
    await run('sh', ['-c', copy, source]);
    await run('cp', ['.npmrc', 'package.json', 'package-lock.json', install]);
    await run('npm', ['ci', '--ignore-scripts', '--cache', join(folder, 'npm-cache')], install);
    // The cache is keyed by the registry's address.
    await writeFile(
      join(folder, 'npmrc'),
      `offline=true\nregistry=${await run('npm', ['config', 'get', 'registry'])}`,
    );
  }
  await writeFile(join(folder, 'start'), startScriptOf(plan));
  const disk = join(scratch, 'payload.img');
  await run('mkfs.ext4', ['-q', '-d', folder, disk, '4G']);
  return disk;
}

/** The programs go where a system has its own, since sudo and systemd look nowhere else. */
const startScriptOf = ({ parts, shell }: Plan) => `export HOME=/root NO_COLOR=1
ln -s ${PAYLOAD}/bin/* ${PAYLOAD}/node/bin/node ${PAYLOAD}/node/bin/npm /usr/local/bin/
node --test-reporter=spec ${PAYLOAD}/tests.mjs ${parts.join(' ')} </dev/null && echo '${PASSED}' &
${shell ? 'exec bash' : 'wait'}
`;
