import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { ensureCertificates } from '@tender/sandbox';
import type { Stage } from './stage.js';

const CONFIGURATIONS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';

export interface Webhook {
  /** How many Bindings it has rejected, or is holding. */
  caught: number;
  /** Admits every Binding from now on, but goes on holding those that it has. */
  relent(): void;
  /** Admits what it holds, and goes. */
  remove(): Promise<void>;
}

/** A validating admission webhook on loopback, which the API server calls for every Binding. */
export async function installWebhook({ servers, kube }: Stage, manner: 'reject' | 'stall'): Promise<Webhook> {
  // The API server's own certificate is one for loopback.
  const { apiServer, caFile } = await ensureCertificates(servers);
  const tls = { cert: readFileSync(apiServer.certFile), key: readFileSync(apiServer.keyFile) };
  const released = Promise.withResolvers<undefined>();
  let hostile = true;
  const review = async ({ request: { uid } }: { request: { uid: string } }) => {
    const allowed = !hostile || manner === 'stall';
    if (hostile) webhook.caught++;
    if (hostile && manner === 'stall') await released.promise;
    const response = { uid, allowed, status: allowed ? undefined : { message: 'rejected by the chaos run' } };
    return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
  };
  const server = createServer(tls, (request, response) => {
    (json(request) as Promise<Parameters<typeof review>[0]>).then(review).then(
      (body) => response.setHeader('content-type', 'application/json').end(body),
      () => response.destroy(),
    );
  });
  const webhook: Webhook = {
    caught: 0,
    relent: () => (hostile = false),
    async remove() {
      hostile = false;
      released.resolve(undefined);
      await kube.delete(`${CONFIGURATIONS}/chaos`);
      server.close();
    },
  };
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  await kube.create(CONFIGURATIONS, {
    metadata: { name: 'chaos' },
    webhooks: [
      {
        name: 'bindings.chaos.tender',
        clientConfig: { url, caBundle: readFileSync(caFile, 'base64') },
        rules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/binding'] },
        ],
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds: 30,
        // A Binding that is held to the limit then goes on, which is the harder case.
        failurePolicy: 'Ignore',
      },
    ],
  });
  return webhook;
}
