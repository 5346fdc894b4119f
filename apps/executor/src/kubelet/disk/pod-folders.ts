import { relative } from 'node:path';
import { containersOf, type PodSpec } from '@tender/kube-model';
import { sum } from '../../pods/containers.js';
import type { PodRecord } from '../pods/pod-record.js';
import { statusesOf } from '../pods/status.js';
import type { ContainerFolders } from './container-folders.js';
import { limitsOf, type PodUsage } from './evictions.js';

/** What the monitor keeps of a pod's spec, which may be large. */
export const summaryOf = (spec: PodSpec) => ({
  limits: limitsOf(spec),
  containers: containersOf(spec).map(({ name }) => name),
});
export type SpecSummary = ReturnType<typeof summaryOf>;

export const kubeletFolderOf = (uid: string) => `kubelet/pods/${uid}`;
export const emptyDirsOf = (uid: string) => `${kubeletFolderOf(uid)}/volumes/kubernetes.io~empty-dir`;

/** Where on the lent disk a pod writes, inner folders first, and what their sizes add up to. */
export function foldersOf(
  { uid, status }: PodRecord,
  summary: SpecSummary,
  {
    disk,
    logFolder,
    containers,
  }: { disk: string; logFolder: string; containers: readonly ContainerFolders[] },
): { paths: string[]; usageFrom: (sizes: ReadonlyMap<string, number>) => PodUsage } {
  const exitedIds = statusesOf(status).flatMap(({ state, lastState, containerID }) => [
    state.running ? undefined : containerID,
    lastState?.terminated?.containerID,
  ]);
  const hasExited = ({ id }: ContainerFolders) => exitedIds.includes(`containerd://${id}`);
  const written = (matches: (container: ContainerFolders) => boolean) =>
    containers.filter((it) => it.uid === uid && matches(it)).flatMap(({ folders }) => folders);

  const emptyDirs = [...summary.limits.emptyDirs.keys()].map((name): Group => [
    name,
    [`${emptyDirsOf(uid)}/${name}`],
  ]);
  const running = summary.containers.map((name): Group => [
    name,
    [...written((it) => it.name === name && !hasExited(it)), `${relative(disk, logFolder)}/${name}`],
  ]);
  const other = [...written(({ name }) => name === undefined), kubeletFolderOf(uid)];
  const exited = written(hasExited);
  return {
    paths: [...[...emptyDirs, ...running].flatMap(([, paths]) => paths), ...other, ...exited],
    usageFrom: (sizes) => {
      const sizeOf = (paths: readonly string[]) => sum(paths.map((path) => sizes.get(path) ?? 0));
      const byName = (groups: Group[]) => new Map(groups.map(([name, paths]) => [name, sizeOf(paths)]));
      return {
        emptyDirs: byName(emptyDirs),
        containers: byName(running),
        other: sizeOf(other),
        exited: sizeOf(exited),
      };
    },
  };
}

type Group = readonly [name: string, paths: readonly string[]];
