export type { AgentHandle, StrayOptions } from './agent-handle.js';
export { MesosDouble, type FailOverOptions } from './mesos-double.js';
export {
  MESOS_TIMES,
  TEST_TIMES,
  type AgentOptions,
  type Amounts,
  type DoubleOptions,
  type Times,
} from './options.js';
export type { ExecutorView, FrameworkView, OfferView, TaskView, UpdateView } from './views.js';
