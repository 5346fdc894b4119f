import { randomUUID } from 'node:crypto';
import { open, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Beat } from '@tender/contracts';
import { readVersionedFile } from '@tender/host-os';
import { z } from 'zod';
import { isOver, Task } from './tasks/task.js';

const FORMAT = 1;

const Owner = z.object({
  node: z.string(),
  /** Who signed the invitation. Another cluster numbers its sets from the start. */
  issuer: z.string(),
  simulated: z.boolean(),
});
type Owner = z.infer<typeof Owner>;

const SavedState = Beat.extend({ format: z.literal(FORMAT), owner: Owner, tasks: z.array(Task) });
export type SavedState = z.infer<typeof SavedState>;

export function freshState(owner: Owner, { agent, revision }: Pick<Beat, 'agent' | 'revision'>): SavedState {
  return { format: FORMAT, owner, agent, revision, tasks: [] };
}

export const stateFileOf = (folder: string) => join(folder, 'executor.json');
export const readState = (file: string) => readVersionedFile(file, FORMAT, SavedState);

export function loadState(file: string, owner: Owner): SavedState {
  const fresh = freshState(owner, { agent: randomUUID(), revision: 0 });
  const saved = readState(file);
  if (!saved) return fresh;
  const { node, simulated, issuer } = saved.owner;
  if ((node !== owner.node || simulated !== owner.simulated) && !saved.tasks.every(isOver)) {
    throw new Error(
      `${dirname(file)} still has ${simulated ? 'simulated' : 'real'} pods of the Node ${node}. ` +
        'End them with `tender lend --take-back`, or use another data folder.',
    );
  }
  if (node !== owner.node) return fresh;
  return { ...saved, owner, applied: issuer === owner.issuer ? saved.applied : undefined };
}

/** A crash leaves the old state or the new. A simulated host has nothing that a power cut could run twice. */
export async function saveState(file: string, state: SavedState): Promise<void> {
  const flush = !state.owner.simulated;
  await writeFile(`${file}.new`, JSON.stringify(state), { mode: 0o600, flush });
  await rename(`${file}.new`, file);
  if (!flush) return;
  const folder = await open(dirname(file));
  await folder.sync().finally(() => folder.close());
}
