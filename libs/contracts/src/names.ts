/** Names that Tender writes on, or reads from, Kubernetes objects. They are public and never change. */
export const NAMES = {
  fenceCondition: 'scheduling.tender/Fence',
  gangAnnotation: 'scheduling.tender/gang',
  gangSizeAnnotation: 'scheduling.tender/gang-size',
  simulatedLabel: 'scheduling.tender/simulated',
  epochAnnotation: 'scheduling.tender/epoch',
  cleanStopAnnotation: 'scheduling.tender/clean-stop',
  formatAnnotation: 'scheduling.tender/format',
} as const;

/** Names that Kubernetes and its neighbours define. */
export const FOREIGN_NAMES = {
  podGroupLabel: 'scheduling.x-k8s.io/pod-group',
  selectedNodeAnnotation: 'volume.kubernetes.io/selected-node',
  bindCompletedAnnotation: 'pv.kubernetes.io/bind-completed',
  boundByControllerAnnotation: 'pv.kubernetes.io/bound-by-controller',
  preemptionReason: 'PreemptionByScheduler',
} as const;
