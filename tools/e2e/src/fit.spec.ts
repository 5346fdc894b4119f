import { readCases } from '@tender/harness';
import { testCases } from './fixtures.js';

testCases(readCases(new URL('../cases/fit.json', import.meta.url)));
