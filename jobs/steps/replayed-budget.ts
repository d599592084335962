import { inspect } from 'node:util'
import type { Budget } from '../../events/contract/plan.ts'
import type { CallingRun } from '../publishing/current-run.ts'

/**
 * A view of what is left of a budget. A read outside steps gives what the same read gave in an earlier execution. Otherwise
 * a loop such as `while (budget.cost > 0) await step(…)` would skip its saved steps in a replay.
 */
export function replayedBudget(left: Budget, run: CallingRun): Budget {
  const view: Budget = Object.defineProperty({}, inspect.custom, { value: () => left })
  for (const measure of Object.keys(left) as (keyof Budget)[]) {
    const read = (): number | null => left[measure] ?? null
    Object.defineProperty(view, measure, {
      enumerable: true,
      get: () => run.pastRequests?.recall('budget', measure, read) ?? read() ?? undefined,
      set(value: number | undefined) {
        left[measure] = value
      },
    })
  }
  return view
}
