export { PodBodies, type Resolution } from './pod-bodies.js';
export type { Place } from './inputs.js';
export { BODY_SETTINGS } from './settings.js';
