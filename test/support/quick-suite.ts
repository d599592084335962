// `npm run test:quick` runs every test that needs neither a server (NATS, PostgreSQL, Chromium) nor the build.
// A new test is part of it, unless it is left out in one of three ways:
//
//   one test or `describe`   test('…', { tags: 'full' }, …)
//   some rows of a table     describe.each([memory, ...onlyInFullSuite(postgres)])
//   a whole file or folder   `exclude` in vitest.quick.config.ts

const isQuickSuite = process.env.TEST_SUITE === 'quick'

/** The given rows of a table of tests, or none of them in the quick suite. */
export function onlyInFullSuite<const Row>(...rows: Row[]): Row[] {
  return isQuickSuite ? [] : rows
}

/** Fails a test of the quick suite that asks for a server or the build, even on a machine that has them. */
export function requireFullSuite(need: string): void {
  if (!isQuickSuite) return
  throw new Error(
    `This test needs ${need}, but \`npm run test:quick\` runs without servers and without the build. ` +
      "Use the embedded bus and the memory store, or leave the test to `npm test` by giving it { tags: 'full' }. " +
      'test/support/quick-suite.ts shows how to leave out rows of a table, or a whole file.',
  )
}
