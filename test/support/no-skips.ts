/** A reporter that fails the run in CI when a test was skipped. */
export default class NoSkips {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    if (!process.env.CI || skipped.length === 0) return;
    for (const test of skipped) console.error(`Skipped, which CI does not allow: ${test.fullName}`);
    process.exitCode = 1;
  }
}
