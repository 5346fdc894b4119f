import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAX_PODS_A_HOST, type MesosTaskData } from '@tender/contracts';
import {
  checkHost,
  clearLeftovers,
  createPrivateLogger,
  createSimulatedRuntime,
  KUBELET_SETTINGS,
  makeStateFolder,
  removeAbandonedFolders,
  removeAfterExit,
  removeStateFolder,
  runMesosExecutor,
  startGuardedRuntime,
  watchAllocatedGpus,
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
import { guardCommand } from '../lend/guard.js';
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
    description:
      "where pods' state, logs and images go, outside the sandbox (default: ~/.local/share/tender)",
  },
  logLevel: LEND_SETTINGS.logLevel,
} satisfies SettingTable;

export const CLEAN_UP_SETTINGS = {
  dataDir: { ...LEND_SETTINGS.dataDir, description: "the executor's --data-dir" },
} satisfies SettingTable;

type Settings = SettingsOf<typeof MESOS_EXECUTOR_SETTINGS>;

/** `tender mesos executor`: runs the tasks of the agent that started it. */
export async function mesosExecutor(flags: Flags): Promise<void> {
  const settings = readSettings(MESOS_EXECUTOR_SETTINGS, flags, process.env);
  const environment = readExecutorEnvironment(process.env);
  const log = createLogger(settings.logLevel);
  let host: HostOptions | undefined;
  await runMesosExecutor({
    environment,
    prepareHost: async (assignment) => (host = await prepareHost(assignment, settings, environment, log)),
    idleTimeoutMs: settings.idleTimeout,
    launchGraceMs: settings.launchGrace,
    stopTimeoutMs: settings.stopTimeout,
    log,
    signal: shutdownSignal(log, environment.shutdownGraceMs),
  }).finally(() => host && removeStateFolder(host.folder, log));
}

/** `tender mesos clean-up`, for when an executor's guard was killed with it. */
export async function cleanUp(flags: Flags): Promise<void> {
  const log = createLogger('info');
  const parent = statesOf(readSettings(CLEAN_UP_SETTINGS, flags, process.env));
  await clearLeftovers(log);
  await removeAbandonedFolders(parent, log);
}

const statesOf = (settings: Pick<Settings, 'dataDir'>) => join(dataDirOf(settings), 'mesos');

/** The loan is the whole machine. Mesos decides what fits, and each pod is held to its task's resources. */
async function prepareHost(
  { terms }: { terms: MesosTaskData['terms'] },
  settings: Settings,
  environment: ExecutorEnvironment,
  log: Logger,
): Promise<HostOptions> {
  const { simulated } = terms;
  const problems = simulated ? [] : await checkHost({ settings, progress: (line) => log.info(line) });
  if (problems.length > 0) throw new Error(`this agent cannot run containers: ${problems.join('; ')}`);

  // A simulated executor may run as a user without a home. Its folders are apart from those that may hold containers.
  const parent = simulated ? (settings.dataDir ? dataDirOf(settings) : tmpdir()) : statesOf(settings);
  const folder = makeStateFolder(parent, environment.sandbox);
  log.info(`the state and the log of its pods are in ${folder}, until it exits`);
  removeAfterExit(folder, terms, log);
  const { machine, cdiDirs, minFreeDiskBytes } = thisMachine(folder, { ...settings, simulate: simulated });
  if (machine.diskProblem) throw new Error(`this agent cannot run containers: ${machine.diskProblem}`);
  const { cpu, memory, disk, architecture } = machine;
  const gpus = simulated ? undefined : machine.findDevices(GPU);
  for (const problem of gpus?.problems ?? []) log.warn(problem);
  const gpuCount = gpus?.names.length ?? SIMULATED_GPUS;
  const allocatedGpus = gpus && watchAllocatedGpus(gpus.names, cdiDirs);
  return {
    folder,
    log: createPrivateLogger(folder, settings.logLevel),
    cdiDirs,
    minFreeDiskBytes,
    devices: gpus && { [GPU]: gpus.names },
    allocatedDevices:
      allocatedGpus &&
      (() => {
        const names = allocatedGpus();
        return typeof names === 'string' ? names : { [GPU]: names };
      }),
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
    createRuntime: async (options) => {
      const runtime = simulated
        ? createSimulatedRuntime(options)
        : await startGuardedRuntime({ ...options, settings }, guardCommand());
      await removeAbandonedFolders(parent, log);
      return runtime;
    },
  };
}

function addressOf(url: URL): string | undefined {
  const address = urlToHttpOptions(url).hostname ?? '';
  return isIP(address) && !LOCAL_ONLY.test(address) ? address : undefined;
}
