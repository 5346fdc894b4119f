import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PodBody, TaskStatus } from '@tender/contracts';
import { readJsonFile, writeJsonFile, writePrivateFile } from '@tender/host-os';
import { containersOf, type PodSpec } from '@tender/kube-model';
import type { DeviceEdits } from '../../cdi/device-edits.js';
import { peakRequestOf } from '../../pods/containers.js';
import { isFinal } from '../../pods/status.js';
import type { Eviction } from '../../runtime.js';
import { DISK } from '../disk/lent-size.js';
import type { Layout } from '../layout.js';
import { freePodAddress, linkNameOf } from '../network/addresses.js';
import { hostPortsOf } from '../network/host-ports.js';
import type { AttachedPod } from '../network/ruleset.js';
import { aliasOf, credentialsFor, imageForKubelet, parseImage } from './images.js';
import { hasEnded, PodRecord } from './pod-record.js';
import { removeAlias, writeAlias } from './registries.js';
import {
  markedDeleted,
  sandboxNameOf,
  staticNameOf,
  staticPodOf,
  withImages,
  type StaticPod,
} from './static-pod.js';
import { statusesOf } from './status.js';
import { writeVolume } from './volume-files.js';

/**
 * Each pod's files on the tmpfs: its record, manifest, volumes, devices and credentials. Nothing here waits, so no
 * two changes overlap. The record is written first and removed last, so that no file is left without an owner.
 */
export class PodStore {
  private readonly byUid = new Map<string, PodRecord>();

  constructor(private readonly layout: Layout) {
    for (const folder of [layout.pods, layout.manifests]) mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(layout.pods)) {
      const record = readJsonFile(join(layout.pods, name, 'record.json'), PodRecord);
      if (!record) continue;
      this.byUid.set(record.uid, record);
      // The executor may have been killed between two steps.
      if (hasEnded(record)) this.removeSecrets(record);
      else if (!existsSync(this.manifestFile(record.uid))) this.forget(record.uid);
    }
    // In format 1 a pod got its address from CNI. It keeps that until its sandbox is made again.
    for (const record of this.byUid.values())
      if (!hasEnded(record) && !record.network) this.attach(record, this.readManifest(record.uid).spec);
  }

  get records(): ReadonlyMap<string, PodRecord> {
    return this.byUid;
  }

  get attachedPods(): AttachedPod[] {
    return [...this.byUid.values()].flatMap((record) => {
      const { namespace, network, status } = record;
      if (!network || hasEnded(record)) return [];
      return { namespace, ports: network.ports, address: status?.podIP ?? network.address };
    });
  }

  add(body: PodBody, devices: readonly DeviceEdits[]): void {
    const { uid, namespace } = body.metadata;
    const manifest = staticPodOf(body, (volume) => this.volumeFolder(uid, volume));
    const record = { uid, namespace, images: {}, aliases: [], diskRequest: peakRequestOf(body.spec, DISK) };
    try {
      this.save(record);
      if (devices.length > 0) writeJsonFile(this.devicesFile(uid), devices);
      this.update(this.attach(record, manifest.spec), body, manifest);
    } catch (error) {
      this.forget(uid);
      throw error;
    }
  }

  /** Updates only the files, credentials and images. The rest of the spec stays as it was. */
  update(record: PodRecord, body: PodBody, manifest = this.readManifest(record.uid)): void {
    const { uid } = record;
    const images = imagesOf(body, record);
    const aliased = Object.values(images)
      .filter(({ isPrivate }) => isPrivate)
      .map(({ image }) => parseImage(image));
    const aliases = [...new Set([...record.aliases, ...aliased.map((name) => aliasOf(uid, name))])];
    this.save({ ...record, images, aliases });
    for (const name of aliased)
      writeAlias(this.layout, aliasOf(uid, name), name, credentialsFor(name, body.registries));
    for (const { name, files } of body.volumes)
      writeVolume(this.volumeFolder(uid, name), files, manifest.spec.securityContext?.fsGroup);
    const names = new Map(
      Object.entries(images).map(([name, { image, isPrivate }]) => [
        name,
        imageForKubelet(uid, image, isPrivate),
      ]),
    );
    this.writeManifest(withImages(manifest, (container) => names.get(container)));
  }

  stop(record: PodRecord, wallMs: number, withinSeconds: number): void {
    const killAt = wallMs + withinSeconds * 1000;
    if (killAt >= (record.stop?.killAt ?? Infinity)) return;
    this.writeManifest(markedDeleted(this.readManifest(record.uid), wallMs, withinSeconds));
    this.save({ ...record, stop: { since: record.stop?.since ?? wallMs, killAt } });
  }

  evict(record: PodRecord, eviction: Eviction, wallMs: number): void {
    const evicted = { ...record, eviction };
    this.save(evicted);
    this.stop(evicted, wallMs, 0);
  }

  /** With a final status the manifest goes, so that no kubelet can run the pod again. */
  noteStatus(record: PodRecord, status: TaskStatus): void {
    if (JSON.stringify(status) === JSON.stringify(record.status)) return;
    this.save({ ...record, status });
    if (isFinal(status)) this.removeSecrets(record);
  }

  forget(uid: string): void {
    const record = this.byUid.get(uid);
    if (record) this.removeSecrets(record);
    for (const path of [this.addressFile(uid), this.folderOf(uid)])
      rmSync(path, { recursive: true, force: true });
    this.byUid.delete(uid);
  }

  /** Where the kubelet has the pod's logs written. */
  logFolder({ namespace, uid }: PodRecord): string {
    return join(this.layout.disk, 'logs', `${namespace}_${sandboxNameOf(uid)}_${uid}`);
  }

  /** Gives the pod its address, and tells the CNI plugin. */
  private attach(record: PodRecord, spec: PodSpec): PodRecord {
    if (spec.hostNetwork) return record;
    const taken = this.byUid.values().flatMap(({ network, status }) => [network?.address, status?.podIP]);
    const address = freePodAddress(record.uid, new Set(taken));
    writePrivateFile(this.addressFile(record.uid), `${address} ${linkNameOf(address)}\n`);
    const attached = {
      ...record,
      network: PodRecord.shape.network.parse({ address, ports: hostPortsOf(spec) }),
    };
    this.save(attached);
    return attached;
  }

  private removeSecrets({ uid, aliases }: PodRecord): void {
    for (const path of [this.manifestFile(uid), this.devicesFile(uid), this.volumeFolder(uid, '')])
      rmSync(path, { recursive: true, force: true });
    for (const alias of aliases) removeAlias(this.layout, alias);
  }

  private save(record: PodRecord): void {
    writeJsonFile(join(this.folderOf(record.uid), 'record.json'), record);
    this.byUid.set(record.uid, record);
  }

  readManifest(uid: string): StaticPod {
    return JSON.parse(readFileSync(this.manifestFile(uid), 'utf8')) as StaticPod;
  }

  private writeManifest(pod: StaticPod): void {
    // The kubelet reads every file in the folder whose name does not start with a dot.
    const draft = join(this.layout.manifests, '.draft');
    const [file, content] = [this.manifestFile(pod.metadata.uid), JSON.stringify(pod)];
    if (existsSync(file) && readFileSync(file, 'utf8') === content) return;
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, file);
  }

  private folderOf = (uid: string) => join(this.layout.pods, staticNameOf(uid));
  private volumeFolder = (uid: string, name: string) => join(this.folderOf(uid), 'volumes', name);
  private manifestFile = (uid: string) => join(this.layout.manifests, `${staticNameOf(uid)}.json`);
  private addressFile = (uid: string) => join(this.layout.addresses, sandboxNameOf(uid));
  private devicesFile = (uid: string) => join(this.layout.devices, `${sandboxNameOf(uid)}.json`);
}

/** Changing an image name restarts the container, so a change of credentials applies only before its first run. */
function imagesOf(body: PodBody, record: PodRecord): PodRecord['images'] {
  const known = new Map(Object.entries(record.images));
  const entries = containersOf(body.spec).map(({ name, image = '' }) => {
    const before = known.get(name);
    const status = statusesOf(record.status).find((container) => container.name === name);
    const hasRun = !!status?.containerID;
    if (before?.image === image && (before.isPrivate || hasRun)) return [name, before] as const;
    return [
      name,
      { image, isPrivate: credentialsFor(parseImage(image), body.registries).length > 0 },
    ] as const;
  });
  return Object.fromEntries(entries);
}
