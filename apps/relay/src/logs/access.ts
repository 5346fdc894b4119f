import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import type { V1SubjectAccessReview, V1TokenReview, V1UserInfo } from '@kubernetes/client-node';
import type { KubeClient } from '@tender/kube';
import { Refusal } from './refusal.js';

const REVIEW = { timeoutMs: 10_000 };

/** Who is calling, by a verified client certificate or else by a bearer token. */
export async function authenticate(kube: KubeClient, request: IncomingMessage): Promise<V1UserInfo> {
  const user = certifiedUser(request.socket as TLSSocket) ?? (await tokenUser(kube, request));
  if (!user?.username) throw new Refusal(401, 'Unauthorized');
  return user;
}

function certifiedUser(socket: TLSSocket): V1UserInfo | undefined {
  if (!socket.authorized) return undefined;
  const { CN, O = [] } = socket.getPeerCertificate().subject ?? {};
  if (typeof CN !== 'string') return undefined;
  return { username: CN, groups: [O, 'system:authenticated'].flat() };
}

async function tokenUser(kube: KubeClient, { headers }: IncomingMessage): Promise<V1UserInfo | undefined> {
  const [, token] = /^bearer (\S+)$/i.exec(headers.authorization ?? '') ?? [];
  if (!token) return undefined;
  const { status } = await kube.create<V1TokenReview>(
    '/apis/authentication.k8s.io/v1/tokenreviews',
    { spec: { token } },
    REVIEW,
  );
  return status?.authenticated ? status.user : undefined;
}

/** Requires `get` on `nodes/proxy`, as a kubelet does. Without a node, the user needs it for every Node. */
export async function authorize(kube: KubeClient, user: V1UserInfo, node: string | undefined): Promise<void> {
  const { username, uid, groups, extra } = user;
  const resourceAttributes = {
    verb: 'get',
    version: 'v1',
    resource: 'nodes',
    subresource: 'proxy',
    name: node,
  };
  const { status } = await kube.create<V1SubjectAccessReview>(
    '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    { spec: { user: username, uid, groups, extra, resourceAttributes } },
    REVIEW,
  );
  if (!status?.allowed)
    throw new Refusal(403, `Forbidden (user=${username}, verb=get, resource=nodes, subresource=proxy)`);
}
