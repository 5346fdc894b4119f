// It is tiny on purpose, so that random objects meet each other's rules often.
import { numbered } from '@tender/harness';

export const ZONES = ['a', 'b', 'c'];
export const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';
export const NODE_NAMES = numbered('n', 5);
export const OTHER_NAMESPACES = ['red', 'blue'];
export const GPU = 'example.com/gpu';
export const DRIVER = 'disks.example.com';
export const IMAGES = ['example.invalid/app:1', 'example.invalid/big:1'];
export const RUNTIME_CLASS = { name: 'boxed', overhead: { cpu: '250m', memory: '512Mi' } };

export const BOUND_CLAIMS = numbered('bound', 7);
export const EXCLUSIVE_CLAIMS = numbered('exclusive', 2);
export const LATE_CLAIMS = numbered('late', 8);
export const FAULTY_CLAIMS = ['missing', 'leaving', 'lost', 'immediate', 'preset', 'orphaned'];
export const STATIC_VOLUMES = numbered('static', 5);
