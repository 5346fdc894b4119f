// Fills dist/ for the package and the image. It runs on Node 20.
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { buildIfChanged, BUNDLES, PRODUCT } from './build.js';
import { bundledPackages, licenceNotices } from './licences.js';
import { progress } from './progress.js';

const failures = await buildIfChanged(resolve('.'), progress, PRODUCT);
for (const { problem } of failures) progress(problem);
if (failures.length > 0) process.exit(1);

await build({
  entryPoints: ['scripts/find-node.ts'],
  outfile: 'dist/find-node.mjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  logLevel: 'error',
});

const entries = BUNDLES.filter(({ output }) => PRODUCT.includes(output)).map(({ entry }) => entry);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenceNotices(await bundledPackages(entries)));
