export { consoleService, createConsoleService } from './service.js';
export { checkConsoleSettings, DEFAULT_CONSOLE_PORT } from './settings.js';
