import { tolerates } from '@tender/kube-model';
import { shareOfHighest, type Scorer } from './score.js';

export const softTaints: Scorer = {
  weight: 3,
  prepare({ requirements }, cluster) {
    if (cluster.softTaints === 0) return undefined;
    const tolerations = requirements.tolerations.filter(
      ({ effect }) => !effect || effect === 'PreferNoSchedule',
    );
    return shareOfHighest(
      `tolerates:${JSON.stringify(tolerations)}`,
      ({ taints }) =>
        taints.filter((taint) => taint.effect === 'PreferNoSchedule' && !tolerates(tolerations, taint))
          .length,
      (share) => 100 - share,
    );
  },
};
