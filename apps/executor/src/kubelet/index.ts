export { diskFactsOf } from './disk/filesystem.js';
export { chooseDiskSize, DEFAULT_DISK_BYTES, formatBytes } from './disk/lent-size.js';
export { clearLeftovers, startGuardedRuntime } from './guarded-runtime.js';
export { checkHost } from './host/check-host.js';
export { describeChanges } from './host/describe-changes.js';
export { startKubeletRuntime } from './kubelet-runtime.js';
export { KUBELET_SETTINGS, type KubeletOptions, type KubeletSettings } from './settings.js';
