import { Directory } from './directory.js';

/** A manifest as the API server would return it. Its UID is its name. */
export const stored = ({ metadata, ...rest }, more = {}) => ({
  ...rest,
  metadata: { namespace: 'default', uid: metadata.name, resourceVersion: '1', ...metadata, ...more },
});

export const storedService = ({ spec, ...rest }) =>
  stored({ ...rest, spec: { ipFamilies: ['IPv4'], ...spec } });

export function directoryOf({ services = [], nodes = [], pods = [] }) {
  const changed: string[] = [];
  const directory = new Directory(true, (key) => changed.push(key));
  for (const service of services) directory.observeService(storedService(service));
  for (const node of nodes) directory.observeNode(stored(node));
  for (const pod of pods) directory.observePod(stored(pod));
  changed.length = 0;
  return { directory, changed };
}
