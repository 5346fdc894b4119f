import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { PAYLOAD } from '../parts.js';
import { setUpStep, sh, step } from './shell.js';

export const SOURCE = `${PAYLOAD}/source`;

/** A shell and the C library, as every stand-in image needs. */
const BASE = `root=$(mktemp -d -p /var/tmp); chmod 755 $root; cd $root
mkdir -p bin etc root var/lib usr/bin usr/local/bin; install -d -m 1777 tmp
cp /usr/bin/busybox bin/; for name in $(busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done
ln -s /bin/env usr/bin/env; echo root:x:0:0::/root:/bin/sh >etc/passwd
cp --parents -L /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/lib{c,m,dl,rt,pthread,resolv,util}.so.? .`;

/** Stands in for an image that cannot be pulled here. The script adds to the root folder, which it runs in. */
export const importStandIn = (name: string, script: string, changes = '') =>
  sh(`${BASE}
${script}
tar -c . | podman import --quiet --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' ${changes} - ${name}
cd /; rm -r $root`);

let built: Promise<unknown> | undefined;

/** Over a base with glibc's Node in place of Alpine's, and with npm's cache in place of the registry. */
export function buildImage(): Promise<unknown> {
  const [, base = ''] = /^FROM (\S+)/m.exec(readFileSync(`${SOURCE}/Dockerfile`, 'utf8')) ?? [];
  const withNode = `cp -a ${PAYLOAD}/node/{bin,lib} usr/local/; cp -a ${PAYLOAD}/npm-cache root/.npm; cp ${PAYLOAD}/npmrc root/.npmrc`;
  return (built ??= importStandIn(`docker.io/library/${base}`, withNode).then(() =>
    sh(
      `podman build --layers=false --network none --pull=never --tag docker.io/library/tender ${SOURCE} >/dev/ttyS0 2>&1`,
    ),
  ));
}

export function testImage(): void {
  const run = (options: string, command: string) =>
    sh(
      `podman run --rm --read-only --read-only-tmpfs=false --network none --cap-drop all ${options} tender ${command}`,
    );

  setUpStep('the Dockerfile builds over a stand-in base', async () => void (await buildImage()));

  step('the image runs read-only as its user', async () => {
    const { version } = JSON.parse(readFileSync(`${SOURCE}/package.json`, 'utf8')) as { version: string };
    assert.equal(await run('', '--version'), version);
    const said = await run('--entrypoint sh', "-c 'id -u; id -g; touch /var/lib/tender/file 2>&1 || :'");
    assert.equal(said, '1000\n1000\ntouch: /var/lib/tender/file: Read-only file system');
  });

  step("a new volume is the user's to write", async () => {
    const servers =
      '--etcd=https://etcd:2379 --api-server=https://kube-apiserver:6443 --nats=tls://nats:4222';
    const volume = '--volume keys:/var/lib/tender';
    await run(
      volume,
      `compose init --data-dir=/var/lib/tender ${servers} --published-port=6443 --jaeger-ui=http://localhost:16686`,
    );
    assert.equal(await run(`${volume} --entrypoint stat`, '-c %u:%a /var/lib/tender/kubeconfig'), '1000:600');
  });
}
