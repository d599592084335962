import { AsyncLocalStorage } from 'node:async_hooks'
import type { StepKey } from '../../events/contract/journal.ts'

/** A step whose function has been called. */
export interface CallingStep extends StepKey {
  /** The replay that the step belongs to. */
  readonly owner: object
  hasReturned: boolean
}

const storage = new AsyncLocalStorage<CallingStep>()

/** The step of `owner` whose function led to the calling code, through any number of calls and awaits. */
export function currentStep(owner: object): CallingStep | undefined {
  const step = storage.getStore()
  return step?.owner === owner ? step : undefined
}

export function insideStep<Result>(step: CallingStep, call: () => Result): Result {
  return storage.run(step, call)
}
