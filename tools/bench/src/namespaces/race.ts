import { listAll, path } from '@tender/kube';
import type { Cluster } from '../cluster.js';
import type { Race } from '../controllers/race.js';
import { inParallel } from '../in-parallel.js';
import type { NamespacesOptions } from '../options.js';
import { follow, untilCount } from '../watching.js';
import { COLLECTIONS, contentsOf, KINDS } from './contents.js';

const NAMESPACES_PATH = '/api/v1/namespaces';
const WRITERS = 16;
const PREFIX = 'doomed-';

export function namespacesRace({ namespaces, objects }: NamespacesOptions): Race {
  const names = Array.from({ length: namespaces }, (_, index) => PREFIX + index);
  return {
    service: 'namespaces',
    stockControllers: ['namespace-controller'],
    title: `namespaces: deleting ${namespaces} namespaces of ${objects} objects`,
    rows: [{ figure: 'seconds', label: 'first delete to last one gone (s)', decimals: 2, judged: true }],
    notes: [
      `The objects are ${KINDS.join(', ')}. No pod is bound.`,
      'Both wait 5 s for late creates, which is in the time. Tender deletes the pods during that wait.',
    ],
    async prepare(cluster) {
      await fill(cluster, names, objects);
      // Only a contender that is up and has read the kinds can end this one.
      await fill(cluster, ['warm-up'], 0);
      await secondsToDelete(cluster, ['warm-up']);
      return async () => {
        const seconds = await secondsToDelete(cluster, names);
        await checkNothingIsLeft(cluster);
        return { seconds };
      };
    },
  };
}

async function fill({ kube, signal }: Cluster, names: readonly string[], objects: number): Promise<void> {
  await inParallel(names, WRITERS, (name) =>
    kube.create(NAMESPACES_PATH, { metadata: { name } }, { signal }),
  );
  const contents = names.values().flatMap((name) => contentsOf(name, objects));
  await inParallel(contents, WRITERS, ({ collection, object }) =>
    kube.create(collection, object, { signal }),
  );
}

async function secondsToDelete({ kube, signal }: Cluster, names: readonly string[]): Promise<number> {
  const goneAt: number[] = [];
  const over = new AbortController();
  await follow(kube, {
    path: NAMESPACES_PATH,
    signal: AbortSignal.any([signal, over.signal]),
    remove: () => goneAt.push(performance.now()),
  });
  const startedAt = performance.now();
  await inParallel(names, WRITERS, (name) => kube.delete(path`/api/v1/namespaces/${name}`, {}, { signal }));
  await untilCount(() => goneAt.length, names.length, 'namespaces are gone', signal);
  over.abort();
  return (Math.max(...goneAt) - startedAt) / 1000;
}

/** The API server would let a namespace go with its objects still in it. */
async function checkNothingIsLeft({ kube }: Cluster): Promise<void> {
  for (const collection of COLLECTIONS) {
    const all = await listAll(kube, collection);
    const left = all.filter(({ metadata }) => metadata.namespace?.startsWith(PREFIX));
    if (left.length > 0) throw new Error(`${left.length} of ${collection} outlived their namespaces`);
  }
}
