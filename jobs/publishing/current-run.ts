import { AsyncLocalStorage } from 'node:async_hooks'
import type { Execution } from '../worker/execution.ts'

const storage = new AsyncLocalStorage<Execution | undefined>()

/** The run whose code is executing, however deep in its calls and awaits. */
export function currentRun(): Execution | undefined {
  return storage.getStore()
}

export function insideRun<Result>(execution: Execution, call: () => Result): Result {
  return storage.run(execution, call)
}

/** For the dispatcher's own work, whose timers would otherwise carry a run's identity to observers and to `admit`. */
export function outsideRuns<Result>(call: () => Result): Result {
  return storage.run(undefined, call)
}
