import { stored } from '@tender/harness';
import { BackendIndex } from './backends/backend-index.js';

export const storedService = ({ spec, ...rest }) =>
  stored({ ...rest, spec: { ipFamilies: ['IPv4'], ...spec } }, { namespace: 'default' });

export function backendIndexOf({ services = [], nodes = [], pods = [] }) {
  const changed: string[] = [];
  const backendIndex = new BackendIndex(true, (key) => changed.push(key));
  for (const service of services) backendIndex.observeService(storedService(service));
  for (const node of nodes) backendIndex.observeNode(stored(node));
  for (const pod of pods) backendIndex.observePod(stored(pod));
  changed.length = 0;
  return { backendIndex, changed };
}
