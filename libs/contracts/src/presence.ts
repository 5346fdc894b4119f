import { z } from 'zod';
import { call, topic } from './contract.js';

/** From a standby to a leader: who leads on this bus? A live leader that stays silent uses another. */
export const presenceOf = (service: string) =>
  call({
    subject: `presence.${service}`,
    version: 1,
    message: z.object({}),
    reply: z.object({ holder: z.string().max(512) }),
  });

/** From a leader to its standbys: the Lease has just been released. */
export const vacancyOf = (service: string) =>
  topic({ subject: `vacancy.${service}`, version: 1, message: z.object({}) });
