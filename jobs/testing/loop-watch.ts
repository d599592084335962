import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Execution } from '../worker/execution.ts'

/**
 * After this many recursive runs in one workflow while no time passes, the workflow is taken to be an endless loop.
 * A run is recursive if it descends from a run of the same job, and submits more work itself.
 */
const MOST_RECURSIONS = 2000

/**
 * Detects endless loops, which would hang a test. Call the returned function with each round of runs that execute while
 * the clock stands still. It throws once a job seems to submit itself for ever.
 */
export function loopWatch(): (executions: Execution[]) => void {
  /** For each run id or heartbeat id, the names of the jobs that led to it. */
  const ancestors = new Map<string | undefined, string[]>()
  const recursions = new Map<string, number>()
  return (executions) => {
    for (const { run, children } of executions) {
      const line = ancestors.get(run.id) ?? ancestors.get(run.heartbeatId) ?? []
      const recurs = line.includes(run.job)
      for (const child of children) ancestors.set(child, recurs ? line : [...line, run.job])
      if (!recurs || !children.length) continue
      const count = (recursions.get(run.workflowId) ?? 0) + 1
      recursions.set(run.workflowId, count)
      if (count <= MOST_RECURSIONS) continue
      const message = `Job ${quote(run.job)} seems to submit itself for ever: it ran over ${MOST_RECURSIONS} times while no time passed. Give it an end, or a delay.`
      throw new HeartError('LIMIT_EXCEEDED', message)
    }
  }
}
