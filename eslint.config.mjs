import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

const TESTS = ['**/*.spec.ts', '**/*.fixture.ts'];

const boundaries = (allow) => [
  'error',
  {
    allow,
    depConstraints: [
      {
        sourceTag: 'pure',
        onlyDependOnLibsWithTags: ['pure'],
        bannedExternalImports: ['undici', '@nats-io/*'],
      },
      { sourceTag: 'io', onlyDependOnLibsWithTags: ['pure', 'io'] },
      { sourceTag: 'service', onlyDependOnLibsWithTags: ['pure', 'io'] },
      { sourceTag: 'harness', onlyDependOnLibsWithTags: ['pure', 'io'] },
      { sourceTag: 'entry', onlyDependOnLibsWithTags: ['pure', 'io', 'harness'] },
    ],
  },
];

export default defineConfig(
  { ignores: ['dist', '.nx', '.tender'] },
  js.configs.recommended,
  typescript.configs.strict,
  {
    files: ['{apps,libs,tools}/**/*.{ts,tsx}'],
    plugins: { '@nx': nx },
    rules: { '@nx/enforce-module-boundaries': boundaries([]) },
  },
  {
    files: TESTS,
    ignores: ['scripts/**'],
    rules: { '@nx/enforce-module-boundaries': boundaries(['@tender/harness', '@tender/mesos-double']) },
  },
  {
    files: ['apps/cli/**/*.ts', 'tools/**/*.ts'],
    rules: {
      '@nx/enforce-module-boundaries': boundaries([
        '@tender/queue',
        '@tender/offers',
        '@tender/binder',
        '@tender/relay',
        '@tender/endpoints',
        '@tender/namespaces',
        '@tender/console',
        '@tender/gateway',
        '@tender/executor',
      ]),
    },
  },
  {
    files: ['{apps,libs,tools,scripts}/**/*.{ts,tsx}'],
    ignores: TESTS,
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.json' } },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['apps/console/src/page/**/*.{ts,tsx}'],
    ignores: TESTS,
    languageOptions: { parserOptions: { project: './apps/console/src/page/tsconfig.json' } },
  },
  {
    files: ['libs/placement/**/*.ts'],
    ignores: TESTS,
    rules: {
      'no-restricted-globals': ['error', 'setTimeout', 'setInterval', 'performance', 'process', 'fetch'],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now' },
        { object: 'Math', property: 'random' },
      ],
    },
  },
);
