import { z } from 'zod';
import type { PodSpec } from '@tender/kube-model';
import { ObjectName, Uid } from '../pod-ref.js';

const Strings = z.record(z.string(), z.string());

const RelativePath = z
  .string()
  .max(4096)
  .refine(
    (path) =>
      !path.includes('\0') &&
      !path.startsWith('..') &&
      path.split('/').every((part) => !['', '.', '..'].includes(part)),
    'must stay inside its volume',
  );

const Containers = z.array(z.looseObject({ name: ObjectName, image: z.string().min(1) }));

/** All that a host needs to run a pod. It holds secrets: never log it, trace it or write it to a disk. */
export const PodBody = z.object({
  metadata: z.object({
    uid: Uid,
    namespace: ObjectName,
    name: ObjectName,
    labels: Strings,
    annotations: Strings,
  }),
  /**
   * The pod's own spec, but it refers to no other object. Variables have their values, except those that read
   * the pod's IP. Host ports are filled in. A volume in `volumes` has only its name.
   */
  spec: z
    .looseObject({ containers: Containers.min(1), initContainers: Containers.optional() })
    .transform((spec) => spec as PodSpec),
  /** ConfigMap, Secret, downward API and projected volumes. They change while the pod runs, and one that an update omits stays as it is. */
  volumes: z.array(
    z.object({
      name: ObjectName,
      files: z.array(z.object({ path: RelativePath, mode: z.int().min(0).max(0o777), data: z.base64() })),
    }),
  ),
  /** The `auths` of the pod's image pull secrets, one record for each, as in a Docker config. */
  registries: z.array(z.record(z.string(), z.object({ username: z.string(), password: z.string() }))),
});
export type PodBody = z.infer<typeof PodBody>;
