export { serveLogs } from './log-server.js';
export { LOG_SETTINGS } from './settings.js';
