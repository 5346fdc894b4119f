import { isIP } from 'node:net';
import { join } from 'node:path';
import { MAX_PODS_A_HOST, type MesosTaskData } from '@tender/contracts';
import {
  checkHost,
  clearLeftovers,
  createSimulatedRuntime,
  KUBELET_SETTINGS,
  runMesosExecutor,
  startGuardedRuntime,
  type HostOptions,
} from '@tender/executor';
import { readExecutorEnvironment, type ExecutorEnvironment } from '@tender/mesos';
import {
  createLogger,
  duration,
  readSettings,
  shutdownSignal,
  type Logger,
  type SettingsOf,
  type SettingTable,
} from '@tender/service';
import { urlToHttpOptions } from 'node:url';
import { dataDirOf } from '../data-dir.js';
import type { Flags } from '../flags.js';
import { GPU } from '../lend/loan-of.js';
import { LEND_SETTINGS } from '../lend/settings.js';
import { thisMachine } from '../lend/this-machine.js';

/** Mesos decides how many GPUs an agent has, so a simulated host needs enough device names for any. */
const SIMULATED_GPUS = 1024;
const LOCAL_ONLY = /^(127\.|0\.0\.0\.0$|::1?$)/;

export const MESOS_EXECUTOR_SETTINGS = {
  idleTimeout: {
    value: 'time',
    description: 'exit after this long without a task',
    schema: duration('1s', '365d'),
    default: '20m',
  },
  address: {
    ...LEND_SETTINGS.address,
    description: "where others reach this host's ports (default: the agent's address)",
  },
  ports: {
    ...LEND_SETTINGS.ports,
    description: "the agent's ports resource, which the kubelet keeps out of",
  },
  cdiDir: LEND_SETTINGS.cdiDir,
  stopTimeout: {
    ...LEND_SETTINGS.stopTimeout,
    description: 'the most that a pod gets to stop when it is dropped or the executor leaves',
  },
  launchGrace: LEND_SETTINGS.launchGrace,
  disk: LEND_SETTINGS.disk,
  minFreeDisk: LEND_SETTINGS.minFreeDisk,
  ...KUBELET_SETTINGS,
  dataDir: {
    ...LEND_SETTINGS.dataDir,
    description: 'where its state and images go (default: $MESOS_SANDBOX)',
  },
  logLevel: LEND_SETTINGS.logLevel,
} satisfies SettingTable;

type Settings = SettingsOf<typeof MESOS_EXECUTOR_SETTINGS>;

/** `tender mesos executor`: runs the tasks of the agent that started it. */
export async function mesosExecutor(flags: Flags): Promise<void> {
  const settings = readSettings(MESOS_EXECUTOR_SETTINGS, flags, process.env);
  const environment = readExecutorEnvironment(process.env);
  const log = createLogger(settings.logLevel);
  await runMesosExecutor({
    environment,
    prepareHost: (assignment) => prepareHost(assignment, settings, environment, log),
    idleTimeoutMs: settings.idleTimeout,
    launchGraceMs: settings.launchGrace,
    stopTimeoutMs: settings.stopTimeout,
    log,
    signal: shutdownSignal(log, environment.shutdownGraceMs),
  });
}

/** `tender mesos clean-up`, which a killed executor's guard also runs. */
export const cleanUp = () => clearLeftovers(createLogger('info'));

/** The loan is the whole machine. It only caps pods that set no limits; Mesos decides what fits. */
async function prepareHost(
  { agent, terms }: { agent: string; terms: MesosTaskData['terms'] },
  settings: Settings,
  environment: ExecutorEnvironment,
  log: Logger,
): Promise<HostOptions> {
  const { simulated } = terms;
  const problems = simulated ? [] : await checkHost({ settings, progress: (line) => log.info(line) });
  if (problems.length > 0) throw new Error(`this agent cannot run containers: ${problems.join('; ')}`);

  const folder = settings.dataDir
    ? join(dataDirOf(settings), 'mesos', agent)
    : join(environment.sandbox, 'state');
  const { machine, cdiDirs, minFreeDiskBytes } = thisMachine(folder, { ...settings, simulate: simulated });
  if (machine.diskProblem) throw new Error(`this agent cannot run containers: ${machine.diskProblem}`);
  const { cpu, memory, disk, architecture } = machine;
  const gpus = simulated ? undefined : machine.findDevices(GPU);
  for (const problem of gpus?.problems ?? []) log.warn(problem);
  const gpuCount = gpus?.names.length ?? SIMULATED_GPUS;
  const cleanUpCommand = [...process.argv.slice(0, 2), 'mesos', 'clean-up'];
  return {
    folder,
    cdiDirs,
    minFreeDiskBytes,
    devices: gpus && { [GPU]: gpus.names },
    loan: {
      ...terms,
      resources: {
        cpu,
        memory,
        pods: MAX_PODS_A_HOST,
        'ephemeral-storage': disk,
        ...(gpuCount > 0 && { [GPU]: gpuCount }),
      },
      ports: settings.ports,
      labels: {},
      architecture,
      address: settings.address ?? addressOf(environment.agent),
    },
    createRuntime: simulated
      ? createSimulatedRuntime
      : (options) => startGuardedRuntime({ ...options, settings }, cleanUpCommand),
  };
}

function addressOf(url: URL): string | undefined {
  const address = urlToHttpOptions(url).hostname ?? '';
  return isIP(address) && !LOCAL_ONLY.test(address) ? address : undefined;
}
