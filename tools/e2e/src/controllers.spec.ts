import { readCases } from '@tender/harness';
import { testCases } from './fixtures.js';

testCases(readCases(new URL('../cases/controllers.json', import.meta.url)), {
  flags: ['--replace-controllers'],
});
