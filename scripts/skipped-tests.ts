import type { Reporter, TestCase, TestModule } from 'vitest/node';

function noteOf(test: TestCase): string | undefined {
  const result = test.result();
  return result.state === 'skipped' ? result.note : undefined;
}

/** Ends a run by saying what was skipped and why. With FAIL_ON_SKIP=1, a skip of any kind fails the run. */
export default class SkippedTests implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const forbidden = process.env.FAIL_ON_SKIP === '1';
    const skipped = modules
      .flatMap(({ children }) => [...children.allTests('skipped')])
      // A filter on names skips tests too, and gives no note.
      .filter((test) => forbidden || noteOf(test));
    if (skipped.length === 0) return;

    for (const [note, tests] of Map.groupBy(skipped, noteOf)) {
      console.error(`SKIPPED: ${note ?? 'no reason given'}`);
      for (const test of tests) console.error(`  ${test.module.relativeModuleId} > ${test.fullName}`);
    }
    if (!forbidden) return;
    console.error('FAILED: FAIL_ON_SKIP is set, so no test may be skipped.');
    process.exitCode = 1;
  }
}
