// The executor's client against the double's agent, which stands in for one with TLS.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificate } from '@tender/credentials';
import { temporaryFolder } from '@tender/harness';
import { AgentClient, readExecutorEnvironment } from '@tender/mesos';
import { MesosDouble } from '@tender/mesos-double';
import { expect, onTestFinished, test } from 'vitest';

/** The agent has no such executor, and says so once TLS has let the call through. */
const REACHED = /Mesos answered 400/;

test.each([
  { name: 'its address', host: '127.0.0.1', outcome: REACHED },
  { name: 'the name of its address', host: 'localhost', outcome: REACHED },
  { name: 'another host', host: 'other.example', outcome: /does not match/ },
  {
    name: 'its address, by another authority',
    host: '127.0.0.1',
    foreign: true,
    outcome: /verify|signature/,
  },
  {
    name: 'anything, if Mesos verifies none',
    host: 'other.example',
    foreign: true,
    verify: '0',
    outcome: REACHED,
  },
])("an agent's certificate for $name", async ({ host, foreign, verify = '1', outcome }) => {
  const authority = (name) => makeCertificate(name, { authority: true });
  const trusted = await authority('trusted');
  const signer = foreign ? await authority('foreign') : trusted;
  const tls = await makeCertificate('agent', { signer, uses: { serverAuth: true }, hosts: [host] });
  const folder = temporaryFolder();
  writeFileSync(join(folder, '0123abcd.0'), `\uFEFF${trusted.cert.replace(/\r?\n/g, '\r\n')}`);
  const mesos = await MesosDouble.start();
  onTestFinished(() => mesos.stop());
  const client = new AgentClient(
    readExecutorEnvironment({
      MESOS_FRAMEWORK_ID: 'F',
      MESOS_EXECUTOR_ID: 'E',
      MESOS_AGENT_ENDPOINT: new URL((await mesos.addAgent({ tls })).url).host,
      MESOS_SANDBOX: '/sandbox',
      MESOS_CHECKPOINT: '0',
      LIBPROCESS_SSL_ENABLED: '1',
      LIBPROCESS_SSL_VERIFY_SERVER_CERT: verify,
      LIBPROCESS_SSL_CA_DIR: folder,
    }),
  );
  onTestFinished(() => client.close());
  const events = client.subscribe({ tasks: [], updates: [] }, new AbortController().signal, expect.fail);
  await expect(events.next()).rejects.toThrow(outcome);
});
