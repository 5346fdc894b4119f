import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { LEFT_OUT } from './build.js';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice|copyrightnotice)/i;

/** The folders of the packages whose code is bundled with these entry points. */
export async function bundledPackages(entryPoints: string[]): Promise<string[]> {
  const { metafile } = await build({
    entryPoints,
    outdir: 'dist',
    bundle: true,
    platform: 'node',
    external: LEFT_OUT,
    format: 'esm',
    metafile: true,
    write: false,
    logLevel: 'error',
  });
  const files = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  return [...new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []))].sort();
}

/** Each package's name, version and licence, with the notices that it ships. */
export function licenceNotices(packageFolders: readonly string[]): string {
  const introduction = 'The bundles in this folder hold code of these packages, under their own licences.';
  return `${[introduction, ...packageFolders.map(noticeOf)].join(`\n\n${'='.repeat(80)}\n`)}\n`;
}

function noticeOf(folder: string): string {
  const manifest = readFileSync(join(folder, 'package.json'), 'utf8');
  const { name, version, license } = JSON.parse(manifest) as Record<string, string>;
  const texts = readdirSync(folder)
    .filter((file) => NOTICE_FILE.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} is bundled, but states no licence`);
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}
