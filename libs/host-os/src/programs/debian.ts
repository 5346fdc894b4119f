import { mkdir, mkdtemp, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Installer } from './installer.js';
import { runTool } from './run-tool.js';
import { executablesNamed } from './search-path.js';

// The system's hooks tend the system's own lists, which we leave alone.
const NO_HOOKS = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success']
  .map((hook) => `#clear APT::Update::${hook};\n`)
  .join('');

/** Unpacks a package from the system's apt sources. Private lists make it need no root, nor fresh lists. */
export function debianInstaller(name: string): Installer | undefined {
  const [aptGet] = executablesNamed('apt-get');
  const [dpkgDeb] = executablesNamed('dpkg-deb');
  if (!aptGet || !dpkgDeb) return undefined;
  return {
    from: 'with apt-get',
    install: async ({ prefix, scratch, signal }) => {
      const cwd = await mkdtemp(join(scratch, 'apt-'));
      await mkdir(join(cwd, 'lists', 'partial'), { recursive: true });
      await writeFile(join(cwd, 'apt.conf'), NO_HOOKS);
      const settings = [
        '-qq',
        '-c',
        'apt.conf',
        '-o',
        `Dir::State::Lists=${cwd}/lists`,
        '-o',
        `Dir::Cache=${cwd}`,
      ];
      const apt = (...args: string[]) => runTool(aptGet, [...settings, ...args], { cwd, signal });

      // One broken third-party source fails the update, though the lists that we need have arrived.
      const updateError = await apt('update').catch((error: unknown) => error as Error);
      await apt('download', name).catch((error: unknown) => {
        throw updateError ?? error;
      });
      const archives = (await readdir(cwd)).filter((file) => file.endsWith('.deb'));
      await runTool(dpkgDeb, ['--extract', ...archives, prefix], { cwd, signal });
    },
  };
}
