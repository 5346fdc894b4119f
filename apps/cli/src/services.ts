import { binderService } from '@tender/binder';
import { offersService } from '@tender/offers';
import { queueService } from '@tender/queue';
import { COMMON_SETTINGS, type Service } from '@tender/service';

/** In the order of stopping: the binder outlives the ledger, so that the last claims are bound. */
export const SERVICES: readonly Service[] = [queueService, offersService, binderService];

/** Every service takes every flag, so that one set of flags or variables can serve them all. */
export const SERVICE_SETTINGS = { ...COMMON_SETTINGS, ...offersService.settings, ...binderService.settings };
