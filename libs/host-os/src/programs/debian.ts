import { mkdir, mkdtemp, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Installer } from './installer.js';
import { runTool } from './run-tool.js';
import { executablesNamed } from './search-path.js';

// The system's hooks tend the system's own lists, which we leave alone.
const NO_HOOKS = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success']
  .map((hook) => `#clear APT::Update::${hook};\n`)
  .join('');

const DEBIAN_KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
/** Prints the address of each source that mirrors Debian's main archive. Security updates have another label. */
const LIST_MIRRORS = ['indextargets', '--format', '$(REPO_URI)', 'Origin: Debian', 'Label: Debian'];

/** The Debian mirror in the system's apt sources, as of the last `apt-get update`. */
export async function findDebianMirror(): Promise<string> {
  const [mirror] = (await runTool('apt-get', LIST_MIRRORS, {})).split('\n');
  if (!mirror) throw new Error("none of apt's lists is of a Debian mirror: run apt-get update");
  return mirror;
}

/**
 * Unpacks a package from the system's apt sources, or from another `suite` of the system's Debian mirror. Private
 * lists make it need no root, nor fresh lists.
 */
export function debianInstaller(name: string, suite?: string): Installer | undefined {
  const [aptGet] = executablesNamed('apt-get');
  const [dpkgDeb] = executablesNamed('dpkg-deb');
  if (!aptGet || !dpkgDeb) return undefined;
  return {
    from: suite ? `from Debian's ${suite} with apt-get` : 'with apt-get',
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
      const updateError = await apt('update').then(
        () => undefined,
        (error: unknown) => error as Error,
      );
      if (suite) {
        const [mirror] = (await apt(...LIST_MIRRORS)).split('\n');
        if (!mirror)
          throw (
            updateError ?? new Error(`none of apt's sources is a Debian mirror, so ${suite} cannot be had`)
          );
        await writeFile(
          join(cwd, 'suite.list'),
          `deb [signed-by=${DEBIAN_KEYRING}] ${mirror} ${suite} main\n`,
        );
        await mkdir(join(cwd, 'no-sources'));
        settings.push(
          '-o',
          `Dir::Etc::SourceList=${cwd}/suite.list`,
          '-o',
          `Dir::Etc::SourceParts=${cwd}/no-sources`,
        );
        await apt('update', '--error-on=any');
      }
      await apt('download', name).catch((error: unknown) => {
        throw suite ? error : (updateError ?? error);
      });
      const archives = (await readdir(cwd)).filter((file) => file.endsWith('.deb'));
      await runTool(dpkgDeb, ['--extract', ...archives, prefix], { cwd, signal });
    },
  };
}
