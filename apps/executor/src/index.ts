export { CDI_DIRS, findCdiDevices } from './cdi.js';
export { KILL_MARGIN_MS } from './executor.js';
export * from './kubelet/index.js';
export { runMesosExecutor, type HostOptions } from './mesos/run-mesos-executor.js';
export { EXECUTOR_DEFAULTS, type ExecutorOptions } from './options.js';
export type { Devices } from './pods/devices.js';
export { runExecutor, runtimeFolderOf } from './run-executor.js';
export type { Runtime, RuntimeOptions, RuntimePod, Sighting } from './runtime.js';
export { createSimulatedRuntime } from './simulated/simulated-runtime.js';
