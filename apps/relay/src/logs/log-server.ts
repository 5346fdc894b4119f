import { addAbortListener, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { retryDelayMs, sleep } from '@tender/async';
import type { LogOptions } from '@tender/contracts';
import { messageOf, type KubeClient } from '@tender/kube';
import { containersOf, type Pod } from '@tender/kube-model';
import { UsageError, type Logger } from '@tender/service';
import { authenticate, authorize } from './access.js';
import { readClientCa, servingKeyPair } from './certificates.js';
import type { LogLocation } from './locate-log.js';
import { readLogRequest } from './log-request.js';
import { MAX_STREAMS, type LogStreams } from './log-streams.js';
import { Refusal, refuse } from './refusal.js';
import type { LogSettings } from './settings.js';

const CLIENT_CA_REFRESH_MS = 60_000;

export interface LogServerOptions {
  readonly kube: KubeClient;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly settings: LogSettings;
  readonly streams: LogStreams;
  readonly find: (namespace: string, name: string) => LogLocation | undefined;
  /** Rejects with a `Refusal` if no such log is kept. */
  readonly readKept: (pod: Pod, options: LogOptions) => Promise<Buffer>;
}

/** Stands in for the kubelet of every lent host until the signal. Gives where the API server can reach it. */
export async function serveLogs(options: LogServerOptions): Promise<{ address: string; port: number }> {
  const { settings, signal, log, streams } = options;
  const address = settings.logsAdvertise ?? settings.logsAddress;
  if (/^[0.:]+$/.test(address))
    throw new UsageError(
      `--logs-advertise must name an address that the API server can reach, not ${address}`,
    );

  const keyPair = await servingKeyPair(settings, address);
  const server = createTlsServer(keyPair);
  await followClientCa(options, (ca) => server.setSecureContext({ ...keyPair, ca }));
  server.maxConnections = 4 * MAX_STREAMS;
  await once(server.listen(settings.logsPort, settings.logsAddress), 'listening').catch((error: unknown) => {
    throw new Error(`cannot serve the logs of lent hosts: ${messageOf(error)}`);
  });
  const { port } = server.address() as AddressInfo;

  server.on('error', (error) => log.warn({ error: error.message }, 'the log server cannot accept a caller'));
  server.on('request', (request, response) => {
    answer(options, request, response).catch((error: unknown) => {
      if (error instanceof Refusal) return refuse(response, error);
      log.warn({ error: messageOf(error) }, 'cannot check who asks for a log');
      refuse(response, new Refusal(500, "Tender's relay cannot check who is calling; its log says why"));
    });
  });
  addAbortListener(signal, () => {
    streams.closeAll();
    server.close().closeAllConnections();
  });
  return { address, port };
}

function createTlsServer(keyPair: { cert: string; key: string }): Server {
  try {
    // Without the empty list, Node would trust the certificates of every public authority.
    return createServer({
      ...keyPair,
      ca: [],
      requestCert: true,
      rejectUnauthorized: false,
      handshakeTimeout: 10_000,
    });
  } catch (error) {
    throw new UsageError(`--logs-tls-cert and --logs-tls-key cannot be used: ${messageOf(error)}`);
  }
}

/** Resolves after the first try. A cluster may publish its authority late, or replace it; tokens work meanwhile. */
async function followClientCa(
  { kube, settings, signal, log }: LogServerOptions,
  trust: (ca: string) => void,
): Promise<void> {
  let trusted: string | undefined;
  let failures = 0;
  const refresh = async () => {
    const ca = await readClientCa(kube, settings, signal);
    if (ca !== trusted) trust(ca);
    trusted = ca;
    failures = 0;
  };
  const warnOnce = (error: unknown) => {
    if (failures++ === 0 && !signal.aborted)
      log.warn(
        { error: messageOf(error) },
        'cannot read the client CA for kubectl logs; see --logs-client-ca',
      );
  };
  await (settings.logsClientCa ? refresh() : refresh().catch(warnOnce));
  void (async () => {
    for (;;) {
      await sleep(trusted ? CLIENT_CA_REFRESH_MS : retryDelayMs(undefined, failures), signal);
      if (signal.aborted) return;
      await refresh().catch(warnOnce);
    }
  })();
}

async function answer(
  { kube, find, streams, readKept }: LogServerOptions,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const user = await authenticate(kube, request);
  const { namespace, name, options } = readLogRequest(request.method, request.url ?? '');
  const found = find(namespace, name);
  // Before revealing anything about the pod, so that an unauthorized caller cannot learn which pods exist.
  await authorize(kube, user, found?.node);
  if (!found) throw new Refusal(400, `the pod ${namespace}/${name} is not on a lent host, or no longer`);
  if (!containersOf(found.pod.spec).some((container) => container.name === options.container))
    throw new Refusal(
      400,
      `the pod ${namespace}/${name} has no container ${options.container} on its lent host`,
    );
  const { node, taskId, pod, mayBeKept } = found;
  const refusal = taskId && (await streams.open({ node, taskId, options }, response));
  if (taskId && !refusal) return;
  if (refusal && !mayBeKept) throw refusal;
  // The host's words say more than that nothing was kept.
  const text = await readKept(pod, options).catch((error: Error) => Promise.reject(refusal || error));
  response.writeHead(200, { 'content-type': 'text/plain' }).end(text);
}
