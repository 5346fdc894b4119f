export * from './agent-client.js';
export * from './errors.js';
export * from './executor-environment.js';
export * from './executor-messages.js';
export * from './objects.js';
export * from './scheduler-messages.js';
export * from './scheduler-session.js';
