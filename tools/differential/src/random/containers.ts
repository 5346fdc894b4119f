import type { V1Container } from '@kubernetes/client-node';
import { container, sidecar, type PodOptions, type Dice } from '@tender/harness';
import { withoutAbsent } from './nodes.js';
import { GPU, IMAGES, RUNTIME_CLASS } from './vocabulary.js';

/** All that decides a pod's requests and host ports. The odds are those of large requests and of a port. */
export function randomContainers(dice: Dice, odds: { large: number; port: number }): PodOptions {
  const large = dice.chance(odds.large);
  const podLevel = dice.chance(large ? 0.2 : 0.03);
  const requests = () =>
    // A pod-level request may not be less than its containers'.
    large && !podLevel
      ? withoutAbsent({
          cpu: dice.one('0', '250m', '500m', '1', '1500m', '2001m'),
          memory: dice.one('512Mi', '1Gi', '2Gi', '3G', undefined),
          'ephemeral-storage': dice.maybe(0.12, () => dice.one('1Gi', '2Gi')),
          'hugepages-2Mi': dice.maybe(0.1, () => dice.one('2Mi', '4Mi')),
          [GPU]: dice.maybe(0.15, () => dice.one('0', '1', '2')),
        })
      : withoutAbsent({ cpu: dice.one('0', '50m', undefined), memory: dice.one('0', '64Mi', undefined) });
  const initContainers = dice.maybe(large ? 0.6 : 0.2, () =>
    dice.few(3, (index) => dice.one(container, sidecar)(`init${index}`, requests())),
  );
  const containers = dice.few(2, (index) =>
    container(`app${index}`, requests(), { image: dice.one(...IMAGES) }),
  );
  if (dice.chance(odds.port)) listen(dice, dice.one(...containers, ...(initContainers ?? [])));
  return {
    containers,
    initContainers,
    resources: podLevel
      ? {
          requests: dice.one<Record<string, string>>(
            { cpu: dice.one('1', '2', '3') },
            { memory: '3Gi' },
            { cpu: '500m', memory: '4Gi' },
          ),
        }
      : undefined,
    runtimeClassName: dice.maybe(large ? 0.3 : 0.05, () => RUNTIME_CLASS.name),
  };
}

function listen(dice: Dice, listener: V1Container): void {
  const hostIP = dice.one(undefined, undefined, '0.0.0.0', '192.0.2.1', '192.0.2.2', '::');
  const protocol = dice.one(undefined, undefined, 'TCP', 'UDP');
  listener.ports = [{ containerPort: 80, hostPort: dice.one(7000, 7000, 7000, 7001), hostIP, protocol }];
}
