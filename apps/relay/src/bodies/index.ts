export { PodBodies } from './pod-bodies.js';
export { BODY_SETTINGS } from './settings.js';
