export * from './containers.js';
export * from './pod-state.js';
export * from './quantity.js';
export * from './requests.js';
export * from './selector-text.js';
export * from './selector.js';
export * from './tolerations.js';
export * from './types.js';
