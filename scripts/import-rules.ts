// ESLint rules that follow imports from file to file. Node loads this without a build, so it imports no other source.
import { readFileSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import type { Rule } from 'eslint';
import ts from 'typescript';

const ROOT = join(import.meta.dirname, '..');
const SANDBOX = join(ROOT, 'libs', 'sandbox', sep);

const tsconfig: unknown = JSON.parse(readFileSync(join(ROOT, 'tsconfig.base.json'), 'utf8'));
const { options } = ts.parseJsonConfigFileContent(tsconfig, { ...ts.sys, readDirectory: () => [] }, ROOT);

interface Import {
  readonly target: string;
  /** The offset of its specifier in the importing file. */
  readonly at: number;
}

function specifierOf(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument)) return node.argument.literal;
  if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
    return node.arguments[0];
  return undefined;
}

/** The workspace's files that this text imports in any way, types included. */
function importsIn(file: string, text: string): Import[] {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const imports: Import[] = [];
  const visit = (node: ts.Node): void => {
    const specifier = specifierOf(node);
    if (specifier && ts.isStringLiteralLike(specifier) && /^(\.|@tender\/)/.test(specifier.text)) {
      const target = ts.resolveModuleName(specifier.text, file, options, ts.sys).resolvedModule;
      if (target) imports.push({ target: target.resolvedFileName, at: specifier.getStart(source) });
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
  return imports;
}

/** An editor keeps ESLint running while files change, so an entry counts only for its version of the file. */
const cache = new Map<string, { modifiedAt: number; targets: string[] }>();

function targetsOf(file: string): string[] {
  const modifiedAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (modifiedAt === undefined) return [];
  let entry = cache.get(file);
  if (entry?.modifiedAt !== modifiedAt) {
    entry = { modifiedAt, targets: importsIn(file, readFileSync(file, 'utf8')).map(({ target }) => target) };
    cache.set(file, entry);
  }
  return entry.targets;
}

/** The shortest chain of imports from one of `starts` to a goal. */
function chainTo(starts: readonly string[], isGoal: (file: string) => boolean): string[] | undefined {
  const chains = new Map(starts.map((start) => [start, [start]]));
  // A Map's iterator also visits what is added meanwhile, which makes this a breadth-first search.
  for (const [file, chain] of chains) {
    if (isGoal(file)) return chain;
    for (const next of targetsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

/** A rule that reports a file's shortest chain of imports to a forbidden file. */
function mustNotReach(
  problem: string,
  isForbidden: (file: string, linted: string) => boolean,
): Rule.RuleModule {
  return {
    meta: { type: 'problem', schema: [] },
    create: (context) => ({
      Program() {
        const { filename, sourceCode } = context;
        const imports = importsIn(filename, sourceCode.text);
        const starts = imports.map(({ target }) => target);
        const chain = chainTo(starts, (file) => isForbidden(file, filename));
        const first = imports.find(({ target }) => target === chain?.[0]);
        if (!chain || !first) return;
        const message = `${problem}: ${chain.map((file) => relative(ROOT, file)).join(' -> ')}`;
        context.report({ loc: sourceCode.getLocFromIndex(first.at), message });
      },
    }),
  };
}

export default {
  rules: {
    'no-import-circles': mustNotReach('This import leads back here', (file, linted) => file === linted),
    'no-sandbox': mustNotReach('Only apps/cli and tools may use libs/sandbox', (file) =>
      file.startsWith(SANDBOX),
    ),
  },
};
