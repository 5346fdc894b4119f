import { updatePrograms, type Progress } from '@tender/host-os';
import { hasAnyRuntime } from '../layout.js';

/** The most that a slow or unreachable mirror delays a start. */
const UPDATE_WITHIN_MS = 60_000;

/** Keeps a fetched containerd and runc current, between loans: running pods keep the programs that started them. */
export async function updateRuntimePrograms(progress?: Progress, runFolder?: string): Promise<void> {
  if (hasAnyRuntime(runFolder)) return;
  // runc is small and matters most, so it goes first.
  await updatePrograms(['runc', 'containerd'], { progress, signal: AbortSignal.timeout(UPDATE_WITHIN_MS) });
}
