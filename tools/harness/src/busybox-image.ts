import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

export const BUSYBOX_IMAGE = 'images.test/busybox:1';
export const PAUSE_IMAGE = 'images.test/pause:1';

const digestOf = (content: Buffer) => `sha256:${hash('sha256', content)}`;

/** Makes images from a static busybox, so that tests need no registry. */
export class BusyboxImage {
  /** Holds BUSYBOX_IMAGE and PAUSE_IMAGE, as `docker save` would write them. */
  readonly archive: string;
  private readonly layer: Buffer;

  constructor(folder: string, busybox: string) {
    const root = join(folder, 'root');
    for (const name of ['bin', 'tmp']) mkdirSync(join(root, name), { recursive: true });
    copyFileSync(busybox, join(root, 'bin/busybox'));
    for (const applet of execFileSync(busybox, ['--list'], { encoding: 'utf8' }).trim().split('\n'))
      if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
    execFileSync('tar', ['-C', root, '-cf', join(folder, 'layer.tar'), '.']);
    this.layer = readFileSync(join(folder, 'layer.tar'));

    const files = {
      'busybox.json': this.config(['sh']),
      'pause.json': this.config(['sleep', '2147483647']),
      'manifest.json': JSON.stringify([
        { Config: 'busybox.json', RepoTags: [BUSYBOX_IMAGE], Layers: ['layer.tar'] },
        { Config: 'pause.json', RepoTags: [PAUSE_IMAGE], Layers: ['layer.tar'] },
      ]),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    this.archive = join(folder, 'images.tar');
    execFileSync('tar', ['-C', folder, '-cf', this.archive, 'layer.tar', ...Object.keys(files)]);
  }

  /**
   * A registry on loopback. Under every name it has an image with this command, for this user alone.
   * It stalls after `stallAfterBytes` of the layer.
   */
  async serve(
    command: string[],
    username: string,
    password: string,
    stallAfterBytes = Infinity,
  ): Promise<{ host: string; close: () => void }> {
    const config = this.config(command);
    const describe = (type: string, blob: Buffer) => ({
      mediaType: `application/vnd.oci.image.${type}`,
      digest: digestOf(blob),
      size: blob.length,
    });
    const mediaType = 'application/vnd.oci.image.manifest.v1+json';
    const parts = {
      config: describe('config.v1+json', config),
      layers: [describe('layer.v1.tar', this.layer)],
    };
    const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...parts }));
    const server = createServer(({ headers, url }, response) => {
      if (headers.authorization !== `Basic ${btoa(`${username}:${password}`)}`)
        return void response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
      const blob = [config, this.layer].find((it) => url?.includes(digestOf(it))) ?? manifest;
      response.setHeader('docker-content-digest', digestOf(blob));
      response.writeHead(200, { 'content-type': mediaType, 'content-length': blob.length });
      if (blob.length > stallAfterBytes) response.write(blob.subarray(0, stallAfterBytes));
      else response.end(blob);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return {
      host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
      close: () => server.close().closeAllConnections(),
    };
  }

  private config(command: string[]): Buffer {
    return Buffer.from(
      JSON.stringify({
        os: 'linux',
        architecture: process.arch === 'x64' ? 'amd64' : process.arch,
        config: { Cmd: command, Env: ['PATH=/bin'] },
        rootfs: { type: 'layers', diff_ids: [digestOf(this.layer)] },
      }),
    );
  }
}
