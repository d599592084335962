import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** Files that take long although they are small, slowest first. */
const SLOW = [
  'test/chaos/rounds.test.ts',
  'test/simulation/',
  'test/package/install.test.ts',
  'test/store/postgres/outage.test.ts',
  'test/store/postgres/pooler.test.ts',
  'test/heart/engine/large-records.test.ts',
  'test/jobs/cut-off-workers.test.ts',
  'test/examples/start.test.ts',
  'test/store/conformance.test.ts',
  'test/cli/',
  'test/system/hostile-input/',
]

function rank({ moduleId }: TestSpecification): number {
  const index = SLOW.findIndex((path) => moduleId.includes(path))
  return index === -1 ? SLOW.length : index
}

/**
 * Starts the slow files first, so that a run does not end with one worker busy and the others idle.
 * In a fresh clone Vitest has no timings and starts the largest files first, which leaves these for last.
 */
export class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}
