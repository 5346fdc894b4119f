import { createHash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export const BUNDLES = [
  { entry: 'apps/cli/src/main.ts', output: 'dist/tender.mjs' },
  { entry: 'tools/mesos-double/src/demo.ts', output: 'dist/mesos-demo.mjs' },
  { entry: 'tools/bench/src/main.ts', output: 'dist/bench.mjs' },
  { entry: 'tools/chaos/src/main.ts', output: 'dist/chaos.mjs' },
  { entry: 'tools/differential/src/main.ts', output: 'dist/differential.mjs' },
  { entry: 'tools/simulator/src/main.ts', output: 'dist/simulator.mjs' },
];

const SOURCE_FOLDERS = ['apps', 'libs', 'tools'];
const BUILD_SETTINGS = ['package.json', 'package-lock.json', 'tsconfig.base.json', 'scripts/build.ts'];

// Bundled CommonJS dependencies load Node's own modules with `require`, which an ES module lacks.
const DEFINE_REQUIRE = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url);`;

export interface BuildFailure {
  readonly output: string;
  readonly problem: string;
}

/** The command, and the program that it starts. The rest are tools. */
export const PRODUCT = ['dist/tender.mjs', 'dist/mesos-demo.mjs'];

/** Brings every bundle up to date, or those of `outputs`. One that cannot be built is removed, so that nothing runs old code. */
export async function buildIfChanged(
  root: string,
  progress: (line: string) => void,
  outputs = BUNDLES.map(({ output }) => output),
): Promise<BuildFailure[]> {
  // The stamp is the bundle's first line, so the two are replaced in one step.
  const stamp = `// sources ${fingerprint(root)}\n`;
  const failures: BuildFailure[] = [];
  for (const { entry, output } of BUNDLES) {
    if (!outputs.includes(output) || (await startsWith(join(root, output), stamp))) continue;
    progress(`Building ${output}`);
    try {
      await bundle(root, entry, output, stamp);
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

async function bundle(root: string, entry: string, output: string, stamp: string): Promise<void> {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`./${entry}`],
    outfile: output,
    bundle: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    sourcemap: true,
    sourcesContent: false,
    banner: { js: stamp + DEFINE_REQUIRE },
    logLevel: 'silent',
    write: false,
  });
  // Another command may be starting from these files right now.
  for (const { path, contents } of outputFiles) {
    const draft = `${path}.${process.pid}.tmp`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, contents);
    await rename(draft, path);
  }
}
