import { fileURLToPath } from 'node:url';
import { configDefaults, defineConfig } from 'vitest/config';
import tsconfig from './tsconfig.base.json' with { type: 'json' };

const alias = Object.entries(tsconfig.compilerOptions.paths).map(([find, [path]]) => ({
  find,
  replacement: fileURLToPath(new URL(path, import.meta.url)),
}));

const SPECS = ['{apps,libs,tools,scripts}/**/*.spec.ts'];
/** A file that calls `vi.mock` needs modules of its own. */
const MOCKING = ['apps/queue/src/condition-writer.spec.ts', 'libs/kube/src/events.spec.ts'];

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      // Importing the libraries anew for each file would take minutes in all.
      {
        extends: true,
        test: {
          name: 'shared',
          include: SPECS,
          exclude: MOCKING,
          isolate: false,
          globalSetup: ['scripts/fetch-servers.ts'],
        },
      },
      { extends: true, test: { name: 'isolated', include: MOCKING } },
    ],
    reporters: [...configDefaults.reporters, './scripts/skipped-tests.ts'],
    // Tests wait for conditions, so these only bound a failure. Each worker may run a control plane.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 3,
    // Many Go servers share few cores. With one thread each and fewer collections, they spend less of the CPU.
    env: { GOGC: '400', GOMAXPROCS: '1' },
  },
});
