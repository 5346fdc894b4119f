import { readFileSync } from 'node:fs';
import type { Manifest, Target } from './objects.js';

/** For each pod: a node's name, or `bound` (anywhere), `waits`, `untouched` or `gone`. */
export type PodStates = Readonly<Record<string, string>>;

/** `count` of these pods are bound and the rest wait. `perNode` is their sorted count on each node used. */
export interface BoundCount {
  readonly of: readonly string[];
  readonly count: number;
  readonly perNode?: readonly number[];
}

export interface StepArguments {
  readonly create: readonly Manifest[];
  readonly patch: Target & { readonly with: object };
  readonly patchStatus: Target & { readonly with: object };
  /** With no grace period, unless one is given. */
  readonly delete: Target & { readonly gracePeriodSeconds?: number };
  readonly expect: PodStates;
  readonly expectBound: BoundCount;
  /** Each pod waits, with this text in its message. */
  readonly expectReason: Readonly<Record<string, string>>;
}

export type Step = { [Name in keyof StepArguments]: Pick<StepArguments, Name> }[keyof StepArguments];

/** The steps of each case, by its name. */
export type Cases = Readonly<Record<string, readonly Step[]>>;

export function readCases(file: URL): Cases {
  return JSON.parse(readFileSync(file, 'utf8')) as Cases;
}
