import type { PodSpec } from './types.js';

/** In the order in which they start. Ephemeral containers are not among them. */
export function containersOf({ initContainers = [], containers }: PodSpec): PodSpec['containers'] {
  return [...initContainers, ...containers];
}
