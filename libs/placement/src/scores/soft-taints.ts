import { tolerates } from '@tender/kube-model';
import { shareOfHighest, type Scorer } from './score.js';

export const softTaints: Scorer = {
  weight: 3,
  prepare({ requirements }, cluster) {
    if (cluster.softTaints === 0) return undefined;
    return shareOfHighest(
      ({ info }) =>
        info.taints.filter(
          (taint) => taint.effect === 'PreferNoSchedule' && !tolerates(requirements.tolerations, taint),
        ).length,
      (share) => 100 - share,
    );
  },
};
