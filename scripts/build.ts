import { createHash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { BuildOptions } from 'esbuild';

interface Bundle {
  readonly entry: string;
  readonly output: string;
  /** For a script that runs in a browser: the HTML that loads it, which is copied beside it. */
  readonly page?: string;
  /** Another tool's bundle that this one needs. */
  readonly carries?: string;
}

export const BUNDLES: readonly Bundle[] = [
  { entry: 'apps/cli/src/main.ts', output: 'dist/tender.mjs' },
  {
    entry: 'apps/console/src/page/main.tsx',
    output: 'dist/console/main.js',
    page: 'apps/console/src/page/index.html',
  },
  { entry: 'tools/mesos-double/src/demo.ts', output: 'dist/mesos-demo.mjs' },
  { entry: 'tools/bench/src/main.ts', output: 'dist/bench.mjs' },
  { entry: 'tools/chaos/src/main.ts', output: 'dist/chaos.mjs' },
  { entry: 'tools/differential/src/main.ts', output: 'dist/differential.mjs' },
  { entry: 'tools/simulator/src/main.ts', output: 'dist/simulator.mjs' },
  { entry: 'tools/versions/src/main.ts', output: 'dist/versions.mjs' },
  { entry: 'tools/guest/src/main.ts', output: 'dist/guest.mjs', carries: 'dist/guest-tests.mjs' },
  { entry: 'tools/guest/src/inside/main.ts', output: 'dist/guest-tests.mjs' },
];

const SOURCE_FOLDERS = ['apps', 'libs', 'tools'];
const BUILD_SETTINGS = ['package.json', 'package-lock.json', 'tsconfig.base.json', 'scripts/build.ts'];

// Bundled CommonJS dependencies load Node's own modules with `require`, which an ES module lacks.
const DEFINE_REQUIRE = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url);`;

/** `debug` takes this if it happens to be installed, which would make the bundles depend on the linter's packages. */
export const LEFT_OUT = ['supports-color'];

export interface BuildFailure {
  readonly output: string;
  readonly problem: string;
}

/** The command, the page that it serves and the program that it starts. The rest are tools. */
export const PRODUCT = ['dist/tender.mjs', 'dist/console/main.js', 'dist/mesos-demo.mjs'];

/** Brings every bundle up to date, or those of `outputs`. One that cannot be built is removed, so that nothing runs old code. */
export async function buildIfChanged(
  root: string,
  progress: (line: string) => void,
  outputs = BUNDLES.map(({ output }) => output),
): Promise<BuildFailure[]> {
  // The stamp is the bundle's first line, so the two are replaced in one step.
  const stamp = `// sources ${fingerprint(root)}\n`;
  const failures: BuildFailure[] = [];
  for (const wanted of BUNDLES) {
    const { output } = wanted;
    if (!outputs.includes(output) || (await startsWith(join(root, output), stamp))) continue;
    progress(`Building ${output}`);
    try {
      await bundle(root, wanted, stamp);
    } catch (error) {
      await rm(join(root, output), { force: true });
      failures.push({ output, problem: `Cannot build ${output}. ${(error as Error).message}` });
    }
  }
  return failures;
}

function fingerprint(root: string): string {
  const sources = SOURCE_FOLDERS.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
  ).filter((file) => !file.endsWith('.spec.ts'));
  const hash = createHash('sha256');
  for (const file of [...BUILD_SETTINGS, ...sources.sort()]) {
    const stats = statSync(join(root, file), { throwIfNoEntry: false });
    if (stats?.isFile()) hash.update(`${file} ${stats.size} ${stats.mtimeMs}\n`);
  }
  return hash.digest('hex');
}

async function startsWith(path: string, text: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(text.length)).finally(() => file.close());
  return buffer.toString() === text;
}

function optionsFor({ entry, output, page }: Bundle, stamp: string): BuildOptions {
  if (page)
    return {
      entryPoints: [`./${page}`, `./${entry}`],
      outdir: dirname(output),
      loader: { '.html': 'copy' },
      target: 'es2024',
      minify: true,
      banner: { js: stamp },
    };
  return {
    entryPoints: [`./${entry}`],
    outfile: output,
    platform: 'node',
    target: 'node24',
    external: LEFT_OUT,
    // Node keeps a bundle's text in memory. Names stay, for stack traces.
    minifyWhitespace: true,
    legalComments: 'none',
    lineLimit: 160,
    sourcemap: true,
    sourcesContent: false,
    banner: { js: stamp + DEFINE_REQUIRE },
  };
}

async function bundle(root: string, wanted: Bundle, stamp: string): Promise<void> {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    ...optionsFor(wanted, stamp),
    absWorkingDir: root,
    bundle: true,
    format: 'esm',
    logLevel: 'silent',
    write: false,
  });
  // The stamp vouches for the files beside it, so its own is written last.
  const hasStamp = ({ path }: { path: string }) => Number(basename(path) === basename(wanted.output));
  // Another command may be starting from these files right now.
  for (const { path, contents } of outputFiles.toSorted((a, b) => hasStamp(a) - hasStamp(b))) {
    const draft = `${path}.${process.pid}.tmp`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, contents);
    await rename(draft, path);
  }
}
