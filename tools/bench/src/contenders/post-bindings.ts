import { KubeClient, listAll, loadKubeconfig, podPath, Reflector } from '@tender/kube';
import type { Node, Pod } from '@tender/kube-model';
import { createLogger } from '@tender/service';
import { inParallel } from '../in-parallel.js';
import { NODES_PATH, PODS_PATH } from '../objects.js';

const CONCURRENCY = 64;
const UNBOUND = { fieldSelector: 'spec.nodeName=' };

/** Binds every pod to the next node in turn, with no rules and no events, until it is ended or refused. */
export async function postBindings(kubeconfig: string): Promise<never> {
  const kube = new KubeClient(loadKubeconfig(kubeconfig));
  const nodes = (await listAll<Node>(kube, NODES_PATH)).map(({ metadata }) => metadata.name);
  let posted = 0;
  const bind = ({ metadata: { name, namespace, uid, resourceVersion } }: Pod) =>
    kube.create(`${podPath({ namespace, name })}/binding`, {
      metadata: { name, namespace, uid, resourceVersion },
      target: { kind: 'Node', name: nodes[posted++ % nodes.length] },
    });

  await inParallel(await listAll<Pod>(kube, PODS_PATH, UNBOUND), CONCURRENCY, bind);

  // Only now does it watch, so that the backlog cost the API server nothing but Bindings.
  return new Promise((_, reject) => {
    new Reflector<Pod>(kube, {
      path: PODS_PATH,
      query: UNBOUND,
      log: createLogger('warn'),
      signal: new AbortController().signal,
      upsert: (pod) => void bind(pod).catch(reject),
      remove: () => undefined,
    });
  });
}
