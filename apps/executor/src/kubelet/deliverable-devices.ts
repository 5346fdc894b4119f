import { messageOf } from '@tender/kube';
import { findCdiDevices } from '../cdi.js';
import { resolveDevices } from './pods/devices.js';

/** Those devices of a kind that this runtime could put into a container now, and why it could not put others. */
export function findDeliverableDevices(
  kind: string,
  dirs: readonly string[],
): ReturnType<typeof findCdiDevices> {
  const { names, problems } = findCdiDevices(kind, dirs);
  const deliverable = names.filter((name) => {
    try {
      resolveDevices({ any: [name] }, dirs);
      return true;
    } catch (error) {
      problems.push(`${name}: ${messageOf(error)}`);
      return false;
    }
  });
  return { names: deliverable, problems };
}
