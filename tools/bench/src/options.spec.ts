import { tmpdir } from 'node:os';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import {
  addLendingOptions,
  addOptions,
  checkLending,
  checkRoom,
  type LendingOptions,
  type Options,
} from './options.js';

function parse(flags: string[]): Options {
  const command = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  const options = addOptions(command).parse(flags, { from: 'user' }).opts<Options>();
  checkRoom(command, options);
  return options;
}

test('the default is the full size', () => {
  expect(parse([])).toEqual({ nodes: 5000, pods: 5000, idlePods: 500, runs: 1 });
});

test.each([
  ['--nodes=0', 'whole number from 1'],
  ['--pods=1e3', 'whole number from 2'],
  ['--runs=1.5', 'whole number from 1'],
  ['--only=other', 'tender, kube-scheduler, ceiling'],
  ['--workload=identical,other', 'all, or some of real,real-small'],
  ['--nodes=199', 'need --nodes 200 or more'],
  ['--json=no-such-folder/figures.json', 'cannot be written'],
  [`--json=${tmpdir()}`, 'it is a folder'],
])('%s is refused', (flag, message) => {
  expect(() => parse([flag])).toThrow(message);
});

function parseLending(words: string): LendingOptions {
  const program = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  const lending = addLendingOptions(addOptions(program.enablePositionalOptions()).command('lending'));
  program.parse(words.split(' '), { from: 'user' });
  checkLending(lending, lending.opts());
  return lending.opts();
}

test('lending is at full size by default', () => {
  expect(parseLending('lending')).toEqual({ hosts: 500, pods: 5000, idleSeconds: 10 });
});

test.each([
  ['lending --hosts=0', 'whole number from 1'],
  ['lending --hosts=2 --pods=81', 'needs --hosts 3 or more'],
  ['--pods=10 lending', '--pods comes before lending'],
])('%s is refused', (words, message) => {
  expect(() => parseLending(words)).toThrow(message);
});
