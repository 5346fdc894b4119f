import { expect, test } from 'vitest';
import { runDifferential } from './differential.js';
import { NODE_REFUSALS, POD_FAULTS } from './reasons.js';

test('Tender and kube-scheduler answer alike, and the probes meet every refusal', async () => {
  const mismatches: string[] = [];
  const findings = await runDifferential({
    seed: 1,
    verdicts: 625,
    onMismatch: (text) => mismatches.push(text),
  });

  expect(mismatches.join('\n')).toBe('');
  // Agreement means little if nearly every pod fits, or if a rule never gets to refuse.
  expect(findings.verdicts.bound).toBeGreaterThan(150);
  expect(findings.verdicts.waits).toBeGreaterThan(150);
  expect(findings.depths.reasons).toBeGreaterThan(150);
  expect(findings.depths.scores).toBeGreaterThan(40);
  expect(NODE_REFUSALS.filter((refusal) => findings.refusals.get(refusal) < 5)).toEqual([]);
  expect(POD_FAULTS.filter((fault) => findings.refusals.get(fault) < 1)).toEqual([]);
});
