export { consoleService, createConsoleService } from './service.js';
export { checkConsoleSettings, USUAL_CONSOLE_PORT } from './settings.js';
