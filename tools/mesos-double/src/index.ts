export { MesosDouble } from './mesos-double.js';
export { TEST_TIMES } from './options.js';
