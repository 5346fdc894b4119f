import { z } from 'zod';
import { PortMapping, TaskStatus } from '@tender/contracts';
import { isFinal } from '../../pods/status.js';

export const PodRecord = z.object({
  uid: z.string(),
  namespace: z.string(),
  /** By container name. */
  images: z.record(z.string(), z.object({ image: z.string(), isPrivate: z.boolean() })),
  /** Every registry alias that it has had. */
  aliases: z.array(z.string()),
  /** Absent in the host's network. */
  network: z
    .object({
      address: z.ipv4(),
      ports: z.array(PortMapping.pick({ protocol: true, containerPort: true, hostPort: true })),
    })
    .optional(),
  /** When it was told to stop, and when what is left of it is killed, in milliseconds since 1970. */
  stop: z.object({ since: z.number(), killAt: z.number() }).optional(),
  status: TaskStatus.optional(),
  /** Its request for `ephemeral-storage`, in bytes. */
  diskRequest: z.number().optional(),
  eviction: z.object({ message: z.string(), disrupted: z.boolean() }).optional(),
});
export type PodRecord = z.infer<typeof PodRecord>;

export const hasEnded = ({ status }: PodRecord) => isFinal(status);
