import { REQUEST_API, type RequestKind } from '@tender/contracts';
import { path } from './paths.js';

/** Of the gateway's custom resources: all of a kind, those in a namespace, or one. */
export function requestsPath(
  { plural }: RequestKind,
  { namespace, name }: { namespace?: string; name?: string } = {},
): string {
  const scope = namespace ? path`/namespaces/${namespace}` : '';
  return `${REQUEST_API}${scope}/${plural}${name ? path`/${name}` : ''}`;
}
