import { z } from 'zod';
import { call } from './contract.js';

/** From a standby to a leader: who leads on this bus? A live leader that stays silent uses another. */
export const presenceOf = (service: string) =>
  call({
    subject: `presence.${service}`,
    version: 1,
    message: z.object({}),
    reply: z.object({ holder: z.string().max(512) }),
  });
