import type { Reporter, TestModule } from 'vitest/node';

const MESSAGE_CHARACTERS = 400;

/** Ends a run with two lines for each failure, since the long output of one pushes the others out of a CI log's tail. */
export default class FailedTests implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    for (const module of modules) {
      const failures = [
        ...module.errors().map((error) => ({ name: '', error })),
        ...module.children
          .allTests('failed')
          .map((test) => ({ name: test.fullName, error: test.result().errors?.[0] })),
      ];
      for (const { name, error } of failures) {
        const message = error?.message.replace(/\s+/g, ' ').slice(0, MESSAGE_CHARACTERS);
        console.error(`FAILED: ${module.relativeModuleId} > ${name}\n  ${message}`);
      }
    }
  }
}
