import { stored } from '@tender/harness';
import { Directory } from './directory.js';

export const storedService = ({ spec, ...rest }) =>
  stored({ ...rest, spec: { ipFamilies: ['IPv4'], ...spec } }, { namespace: 'default' });

export function directoryOf({ services = [], nodes = [], pods = [] }) {
  const changed: string[] = [];
  const directory = new Directory(true, (key) => changed.push(key));
  for (const service of services) directory.observeService(storedService(service));
  for (const node of nodes) directory.observeNode(stored(node));
  for (const pod of pods) directory.observePod(stored(pod));
  changed.length = 0;
  return { directory, changed };
}
