import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const checkout = join(import.meta.dirname, '../../..');
const read = (file) => readFileSync(join(checkout, file), 'utf8');
const pages = globSync('docs/*.md', { cwd: checkout });

const withoutCode = (text) => text.replaceAll(/^```[^]*?^```/gm, '');

/** As GitHub makes them of headings. */
const anchorsOf = (page) =>
  Array.from(withoutCode(read(page)).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file and a heading', () => {
  const broken = ['README.md', ...pages].flatMap((page) =>
    Array.from(withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(checkout, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README lists every page', () => {
  expect(pages.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the page on dependencies names every package', () => {
  const { dependencies, devDependencies } = JSON.parse(read('package.json'));
  const names = Object.keys({ ...dependencies, ...devDependencies });
  const page = read('docs/dependencies.md');
  const isNamed = (name) => [name, name.replace(/\/.*/, '/*')].some((text) => page.includes(`\`${text}\``));
  expect(names.filter((name) => !isNamed(name))).toEqual([]);
});
