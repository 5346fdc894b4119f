import { fileURLToPath } from 'node:url';
import { retrying } from '@tender/kube';
import { Servers } from '@tender/sandbox';
import type { Contender } from './contender.js';

// This code runs from the bundle in dist/.
const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));

const dataDirIn = (servers: Servers) => servers.folder('tender');

export const tender: Contender = {
  name: 'tender',
  writesEvents: true,
  readyLine: 'tender is ready',

  async prepare({ servers, kubeconfig }) {
    await servers.programs(['nats-server']);
    const flags = ['--kubeconfig', kubeconfig, '--data-dir', dataDirIn(servers)];
    return {
      program: 'npm',
      args: ['--prefix', CHECKOUT, 'start', '--', ...flags],
      env: { XDG_CACHE_HOME: process.env.XDG_CACHE_HOME, npm_config_update_notifier: 'false' },
    };
  },

  // A Tender that had to be killed leaves its nats-server, which opening its folder ends. The folder
  // stays locked for the moment that the killed process takes to die.
  async cleanUp(servers) {
    const leftovers = await retrying(() => Servers.open(dataDirIn(servers)), { attempts: 6 });
    await leftovers.stop();
  },
};
