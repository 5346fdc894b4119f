import { clusterOnlyFeaturesOf, PodBody, privilegesOf, type Loan } from '@tender/contracts';
import { containersOf, isSidecar } from '@tender/kube-model';
import { z } from 'zod';
import { uidOf, type Task } from '../tasks/task.js';
import { peakRequestOf, requestOf } from './containers.js';
import { isDeviceResource } from './devices.js';
import { withLimits } from './limits.js';

const Ports = z.array(z.object({ ports: z.array(z.object({ containerPort: z.int() })).optional() }));
/** What the executor itself relies on. The rest of a spec is for the runtime to judge. */
const Essentials = z.object({
  terminationGracePeriodSeconds: z.number().nonnegative().optional(),
  containers: Ports,
  initContainers: Ports.optional(),
});

/** The body, or why this host will not run it. A problem never quotes the body's values, which may be secret. */
export function readBody(json: string, task: Task, loan: Loan): { body: PodBody } | { problem: string } {
  try {
    const body = PodBody.parse(JSON.parse(json));
    Essentials.parse(body.spec);
    // Whatever would throw while the pod is prepared throws here, where it harms only this task.
    withLimits(body.spec, loan.resources);
    const problems = problemsOf(body, task, loan);
    return problems.length > 0 ? { problem: problems.join('; ') } : { body };
  } catch (error) {
    if (error instanceof SyntaxError) return { problem: "the pod's body is not JSON" };
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const detail = issue
      ? `${issue.path.join('.')}: ${issue.message}`
      : 'a quantity or a list cannot be read';
    return { problem: `the pod's body is malformed: ${detail}` };
  }
}

function problemsOf({ metadata, spec }: PodBody, task: Task, loan: Loan): string[] {
  const containers = containersOf(spec);
  const problems = [
    ...privilegesOf(spec, metadata.annotations)
      .filter((privilege) => !loan.allows.includes(privilege))
      .map((privilege) => `the host's owner does not allow ${privilege}`),
    ...clusterOnlyFeaturesOf(spec).map(
      (feature) => `the pod uses ${feature}, which cannot work on a lent host`,
    ),
  ];
  if (metadata.uid !== uidOf(task) || metadata.namespace !== task.namespace || metadata.name !== task.name)
    problems.push('the body is that of another pod');
  if (new Set(containers.map(({ name }) => name)).size < containers.length)
    problems.push('two containers have the same name');

  const launched = new Set(task.ports.map(({ hostPort, protocol }) => `${hostPort}/${protocol}`));
  // A plain init container's ports are never published.
  const serving = containers.filter((one) => isSidecar(one) || spec.containers.includes(one));
  for (const { hostPort, containerPort, protocol = 'TCP' } of serving.flatMap(({ ports = [] }) => ports)) {
    const port = hostPort || (spec.hostNetwork ? containerPort : 0);
    if (port && !launched.has(`${port}/${protocol}`))
      problems.push(`host port ${port}/${protocol} was not part of the launch`);
  }

  const named = containers.flatMap(({ resources }) =>
    Object.keys({ ...resources?.requests, ...resources?.limits }),
  );
  for (const resource of new Set(named.filter(isDeviceResource)))
    if (peakRequestOf(spec, resource) > (task.requests[resource] ?? 0))
      problems.push(`the pod asks for more ${resource} than its launch did`);
  for (const resource of ['cpu', 'memory']) {
    const podLevel = requestOf({ resources: { requests: spec.resources?.requests } }, resource);
    if (Math.max(peakRequestOf(spec, resource), podLevel) > (loan.resources[resource] ?? 0))
      problems.push(`the pod asks for more ${resource} than is lent`);
  }
  return problems;
}
