import { relative } from 'node:path';
import { z } from 'zod';
import type { Layout } from '../layout.js';

export type Ctr = (args: readonly string[]) => Promise<string>;

const CRI_ROOT = 'containerd/io.containerd.grpc.v1.cri';

const Info = z.object({
  Image: z.string(),
  Snapshotter: z.string(),
  Labels: z.record(z.string(), z.string()),
});

export interface ContainerFolders {
  readonly id: string;
  readonly uid: string;
  /** A sandbox has none. */
  readonly name: string | undefined;
  readonly image: string;
  /** What it can write to, relative to the lent disk. */
  readonly folders: readonly string[];
}

/** Asks containerd rather than the kubelet, which may not yet have seen the container that filled the disk. */
export class ContainerFolderCache {
  private known = new Map<string, ContainerFolders>();

  constructor(
    private readonly layout: Layout,
    private readonly ctr: Ctr,
  ) {}

  async list(): Promise<ContainerFolders[]> {
    const current = new Map<string, ContainerFolders>();
    for (const id of (await this.ctr(['containers', 'list', '--quiet'])).split('\n').filter(Boolean)) {
      // It fails for one that has just been removed.
      const container = this.known.get(id) ?? (await this.describe(id).catch(() => undefined));
      if (container) current.set(id, container);
    }
    this.known = current;
    return [...current.values()];
  }

  private async describe(id: string): Promise<ContainerFolders> {
    const { Image, Snapshotter, Labels } = Info.parse(JSON.parse(await this.ctr(['containers', 'info', id])));
    const common = { id, uid: Labels['io.kubernetes.pod.uid'] ?? '', image: Image };
    // The sandbox's folder has /etc/hostname and /etc/resolv.conf, which containers may write to.
    if (Labels['io.cri-containerd.kind'] === 'sandbox')
      return { ...common, name: undefined, folders: [`${CRI_ROOT}/sandboxes/${id}`] };
    // This only prints a mount command.
    const mount = await this.ctr(['snapshots', '--snapshotter', Snapshotter, 'mounts', '/', id]);
    const [, layer] = /upperdir=([^,\s]+)/.exec(mount) ?? [];
    const imageVolumes = `${CRI_ROOT}/containers/${id}/volumes`;
    return {
      ...common,
      name: Labels['io.kubernetes.container.name'] ?? '',
      folders: layer ? [relative(this.layout.diskInside, layer), imageVolumes] : [imageVolumes],
    };
  }
}
