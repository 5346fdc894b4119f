import { mark } from '../report/text.js';

const MAX_GROWTH = 2;

export interface Cost {
  readonly nodes: number;
  readonly pods: number;
  readonly cpuMsPerPod?: number;
}

/** How the CPU a pod grows from each size to the next. What was not measured gets no verdict. */
export function judgeSteps(costs: readonly Cost[]) {
  return costs.flatMap((to, index) => {
    const from = costs[index - 1];
    if (!from?.cpuMsPerPod || !to.cpuMsPerPod) return [];
    const growth = to.cpuMsPerPod / from.cpuMsPerPod;
    return { step: `${sizeOf(from)} to ${sizeOf(to)}`, growth, met: growth <= MAX_GROWTH };
  });
}

export const sizeOf = ({ nodes, pods }: Cost) => `${nodes} nodes, ${pods} pods`;

export const formatStep = ({ step, growth, met }: ReturnType<typeof judgeSteps>[number]) =>
  `  CPU a pod from ${step}: ${growth.toFixed(2)}x   target at most ${MAX_GROWTH}x: ${mark(met)}`;
