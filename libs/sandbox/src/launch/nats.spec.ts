import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { openServers } from '../test-support.js';
import { startNats } from './nats.js';

test('NATS demands its token, and comes back after a kill with the same address, token and streams', async () => {
  const servers = await openServers();
  const { url, token } = await startNats(servers);
  await expect(connect({ servers: url })).rejects.toThrow(/authorization/i);

  const before = await connect({ servers: url, token });
  expect(before.info?.max_payload).toBe(8 * 1024 * 1024);
  await (await jetstreamManager(before)).streams.add({ name: 'kept', subjects: ['kept'] });
  await before.close();

  await servers.stop('nats-server', 'SIGKILL');
  expect(await startNats(servers)).toEqual({ url, token });
  const after = await connect({ servers: url, token });
  expect(await (await jetstreamManager(after)).streams.find('kept')).toBe('kept');
  await after.close();
});
