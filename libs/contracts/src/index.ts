export * from './claims.js';
export * from './contract.js';
export * from './kubernetes.js';
export * from './match.js';
export * from './names.js';
export * from './pod-ref.js';
export * from './pod-state.js';
export * from './presence.js';
