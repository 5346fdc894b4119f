import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type IncomingHttpHeaders } from 'node:http2';
import { ensureCertificates, type Servers } from '@tender/sandbox';

/** Has etcd forget its history up to the revision, by the gRPC call `KV.Compact`. */
export async function compactEtcd(servers: Servers, revision: number): Promise<void> {
  const { caFile, etcdClient } = await ensureCertificates(servers);
  const session = connect(`https://127.0.0.1:${await servers.port('etcd')}`, {
    ca: readFileSync(caFile),
    cert: readFileSync(etcdClient.certFile),
    key: readFileSync(etcdClient.keyFile),
  });
  try {
    await once(session, 'connect');
    const call = session.request({
      ':method': 'POST',
      ':path': '/etcdserverpb.KV/Compact',
      'content-type': 'application/grpc',
      te: 'trailers',
    });
    // A refusal has its status in the headers, and a success in the trailers.
    const answer: IncomingHttpHeaders = {};
    for (const part of ['response', 'trailers'])
      call.on(part, (fields: object) => Object.assign(answer, fields));
    // Field 1 as a varint, behind gRPC's prefix: not compressed, and the length in four bytes.
    const message = [0x08, ...varint(revision)];
    await once(call.end(Buffer.from([0, 0, 0, 0, message.length, ...message])).resume(), 'close');
    if (answer['grpc-status'] !== '0')
      throw new Error(`etcd did not compact: ${String(answer['grpc-message'])}`);
  } finally {
    session.close();
  }
}

const varint = (n: number): number[] => (n < 128 ? [n] : [128 + (n % 128), ...varint(Math.floor(n / 128))]);
