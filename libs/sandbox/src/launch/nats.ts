import { connect } from '@nats-io/transport-node';
import { LOOPBACK } from '../servers/ports.js';
import { writeJsonFile } from '../servers/private-files.js';
import type { Servers } from '../servers/servers.js';
import { PROBE_TIMEOUT_MS } from './probe.js';
import { credentialFile, lastingToken } from './tokens.js';

const MAX_PAYLOAD_BYTES = 8 * 1024 * 1024;

export interface Nats {
  readonly url: string;
  readonly token: string;
}

/** Starts nats-server with JetStream. After a stop, it comes back with the same port and token. */
export async function startNats(servers: Servers): Promise<Nats> {
  const programs = await servers.programs(['nats-server']);
  const listen = `${LOOPBACK}:${await servers.port('nats', 4222)}`;
  const url = `nats://${listen}`;
  const token = lastingToken(servers, 'nats');
  const config = writeJsonFile(credentialFile(servers, 'nats.conf'), {
    listen,
    max_payload: MAX_PAYLOAD_BYTES,
    authorization: { token },
  });
  await servers.start({
    name: 'nats-server',
    program: programs['nats-server'],
    args: ['--config', config, '--jetstream', '--store_dir', servers.folder('nats')],
    // The server accepts clients only once JetStream has recovered its store.
    checkReady: async () => {
      const connection = await connect({ servers: url, token, reconnect: false, timeout: PROBE_TIMEOUT_MS });
      await connection.close();
    },
  });
  return { url, token };
}
