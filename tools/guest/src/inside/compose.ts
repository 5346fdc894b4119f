import assert from 'node:assert/strict';
import { PAYLOAD } from '../parts.js';
import { buildImage, importStandIn, SOURCE } from './image.js';
import { setUpStep, eventually, sh, step } from './shell.js';

const compose = (command: string) =>
  sh(`cd ${SOURCE}; DOCKER_HOST=unix:///run/podman/podman.sock docker-compose --progress plain ${command}`);

/** By service: the programs of its stand-in image. */
const PROGRAMS = {
  etcd: ['etcd', 'etcdctl'],
  'kube-apiserver': ['kube-apiserver'],
  'kube-controller-manager': ['kube-controller-manager'],
  nats: ['nats-server'],
  prometheus: ['prometheus'],
};

export function testCompose(): void {
  setUpStep("compose starts every service under podman, over stand-ins for the others' images", async () => {
    await buildImage();
    await sh('systemctl start podman.socket');
    const { services } = JSON.parse(await compose('config --format json')) as {
      services: Record<string, { image: string }>;
    };
    const imageOf = (service: string) => {
      const image = services[service]?.image ?? '';
      return /^[^/]+\.[^/]+\//.test(image)
        ? image
        : `docker.io/${image.includes('/') ? '' : 'library/'}${image}`;
    };
    for (const [service, programs] of Object.entries(PROGRAMS))
      await importStandIn(
        imageOf(service),
        `cp ${programs.map((it) => `${PAYLOAD}/bin/${it}`).join(' ')} usr/local/bin/`,
      );
    // Jaeger 2 cannot be had here. This only answers its health check.
    await importStandIn(
      imageOf('jaeger'),
      'mkdir www; touch www/status',
      `--change 'CMD ["httpd","-f","-p","13133","-h","/www"]'`,
    );
    await compose('up --no-build --wait >/dev/ttyS0 2>&1').catch(async (error: unknown) => {
      console.log(await compose('ps --all'), await compose('logs --tail 8'));
      throw error;
    });
  });

  step('pods are placed on the simulated nodes and the lent host', async () => {
    await compose('cp queue:/var/lib/tender/kubeconfig /root/compose.kubeconfig');
    const kubectl = (command: string) =>
      sh(`cd ${SOURCE}; kubectl --kubeconfig /root/compose.kubeconfig ${command}`);
    await kubectl('apply --validate=false -f examples/deployment.yaml -f examples/lent-job.yaml');
    await kubectl('wait deployment --all --for=condition=Available --timeout=6m');
    await kubectl('wait job --all --for=condition=Complete --timeout=6m');
    await eventually(async () =>
      assert.match(await compose('run --rm -T tender get nodes'), /simulated-lent/),
    );
  });

  step('compose removes it all', async () => {
    await compose('down --volumes');
    assert.equal(await sh('podman ps --all --quiet'), '');
  });
}
