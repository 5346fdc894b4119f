import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';

const SNIPPET = fileURLToPath(new URL('snippet.ts', import.meta.url));

const PRELUDE =
  "import { addMs, msBetween, type Instant } from './instant.js'; " +
  'declare const instant: Instant, other: Instant, wallMs: number;';

/** Each statement, and the code of the error that the compiler must give for it. */
const CASES: readonly (readonly [statement: string, code?: number])[] = [
  ['instant < other'],
  ['msBetween(instant, addMs(other, 5)) / 1000'],
  ['instant - wallMs', 2362],
  ['wallMs - instant', 2363],
  ['instant + 5', 2365],
  ['instant < wallMs', 2365],
  ['wallMs >= instant', 2365],
  ['instant === wallMs', 2367],
  ['msBetween(instant, wallMs)', 2345],
  ['addMs(instant, other)', 2345],
  ['Math.max(wallMs, instant)', 2345],
  ['new Date(instant)', 2769],
];

/** Compiles a file that exists only in memory. */
function compile(text: string): { line: number; code: number }[] {
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2022.d.ts'], types: [] };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => (file === SNIPPET ? text : ts.sys.readFile(file));
  const program = ts.createProgram([SNIPPET], options, host);
  const source = program.getSourceFile(SNIPPET);
  return ts
    .getPreEmitDiagnostics(program, source)
    .map(({ start = 0, code }) => ({ line: source.getLineAndCharacterOfPosition(start).line, code }));
}

test('the compiler refuses to subtract, compare or exchange an Instant and a number', () => {
  const lines = [[PRELUDE], ...CASES];
  const errors = compile(lines.map(([statement]) => `${statement};`).join('\n'));
  expect(errors.map(({ line, code }) => [lines[line][0], code])).toEqual(CASES.filter(([, code]) => code));
});
