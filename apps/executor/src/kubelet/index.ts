export { clearLeftovers, startGuardedRuntime } from './guarded-runtime.js';
export { checkHost } from './host/check-host.js';
export { describeChanges } from './host/describe-changes.js';
export { startKubeletRuntime } from './kubelet-runtime.js';
export { KUBELET_SETTINGS, type KubeletOptions, type KubeletSettings } from './settings.js';
export { findUsablePorts } from './network/host-ports.js';
