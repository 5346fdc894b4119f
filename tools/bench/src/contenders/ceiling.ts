import { fileURLToPath } from 'node:url';
import type { Contender } from './contender.js';

export const POST_BINDINGS_COMMAND = 'post-bindings';

/** Bare Binding posts. They get a process of their own, so that they never hold up the observer. */
export const ceiling: Contender = {
  name: 'ceiling',
  writesEvents: false,

  prepare: ({ kubeconfig }) =>
    Promise.resolve({
      program: process.execPath,
      args: [fileURLToPath(import.meta.url), POST_BINDINGS_COMMAND, kubeconfig],
    }),
};
