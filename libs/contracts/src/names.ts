/** Names that Tender writes on, or reads from, Kubernetes objects. They are public and never change. */
export const NAMES = {
  fenceCondition: 'scheduling.tender/Fence',
  simulatedLabel: 'scheduling.tender/simulated',
  epochAnnotation: 'scheduling.tender/epoch',
  cleanStopAnnotation: 'scheduling.tender/clean-stop',
  formatAnnotation: 'scheduling.tender/format',
} as const;
