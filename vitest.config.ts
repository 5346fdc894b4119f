import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import tsconfig from './tsconfig.base.json' with { type: 'json' };

const alias = Object.entries(tsconfig.compilerOptions.paths).map(([find, [path]]) => ({
  find,
  replacement: fileURLToPath(new URL(path, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    include: ['{apps,libs,tools,scripts}/**/*.spec.ts'],
    // Tests wait for conditions, so these only bound a failure. Each worker may run a control plane.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    globalSetup: ['scripts/fetch-servers.ts'],
  },
});
