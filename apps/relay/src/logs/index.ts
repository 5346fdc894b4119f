export { serveLogs, type LogServerOptions } from './log-server.js';
export { LOG_SETTINGS } from './settings.js';
