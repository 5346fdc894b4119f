import { readCases } from '@tender/harness';
import { testCases } from './fixtures.js';

testCases(readCases(new URL('../cases/rules.json', import.meta.url)));
testCases(readCases(new URL('../cases/gangs.json', import.meta.url)));
