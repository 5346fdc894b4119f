export { LogKeeper } from './kept/log-keeper.js';
export { locateLog } from './locate-log.js';
export { LogStreams } from './log-streams.js';
export { serveLogs } from './log-server.js';
export { LOG_SETTINGS } from './settings.js';
