import type { V1Toleration } from '@kubernetes/client-node';

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export function tolerates(tolerations: readonly V1Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, effect, operator, value = '' }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

/** The first untolerated NoSchedule or NoExecute taint. PreferNoSchedule only lowers a score. */
export function untoleratedTaint(
  tolerations: readonly V1Toleration[],
  taints: readonly Taint[],
): Taint | undefined {
  for (const taint of taints)
    if (taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint)) return taint;
  return undefined;
}

export const formatTaint = ({ key, value, effect }: Taint) => `${key}${value ? `=${value}` : ''}:${effect}`;
