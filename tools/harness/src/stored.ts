import type { Manifest } from './objects.js';

let version = 0;

/** The object as an API server would return it, for tests of pure code. Its UID is its name. */
export function stored(manifest: Pick<Manifest, 'metadata'>, metadata: object = {}) {
  const defaults = { uid: manifest.metadata.name, creationTimestamp: new Date(0).toISOString() };
  return {
    ...manifest,
    metadata: { ...defaults, ...manifest.metadata, resourceVersion: String(++version), ...metadata },
  };
}
