import { sleep as pause } from '../../events/runtime/clock.ts'
import type { Context, Execution } from './handlers.ts'
import type { History } from './history.ts'
import type { Moment } from './timeline.ts'

/** Every `receive` of a saga listens for both names. */
export const MESSAGES = ['yes', 'no']
/** What a saga spends outside its steps, and inside one. They are far enough apart to be read from their sum. */
export const SPEND = { outside: 1, inside: 1000 }
export const FAILED = 'failed'

/** What one execution of a saga did and saw. */
export interface SagaExecution {
  execution: Execution
  /** Each step that really ran. */
  steps: { name: string; started: Moment }[]
  /** What each of its awaits gave, in order. */
  seen: { what: string; outcome: string }[]
  spends: { place: keyof typeof SPEND; isAcknowledged: boolean }[]
}

/**
 * The work of a run that uses every kind of step and wait. Each real step returns a value of its own, so that a step which
 * ran twice shows. Lengths are drawn anew in each execution, as after a deploy: only the recorded ones may count.
 */
export async function saga(context: Context, execution: Execution, history: History): Promise<void> {
  const { chance, timeline } = history
  const record: SagaExecution = { execution, steps: [], seen: [], spends: [] }
  const number = history.sagas.push(record)

  const see = (what: string, outcome: string) => void record.seen.push({ what, outcome })
  const spend = async (place: keyof typeof SPEND) => {
    const spending = { place, isAcknowledged: false }
    record.spends.push(spending)
    await context.spend(SPEND[place])
    spending.isAcknowledged = true
  }
  const step = (name: string, longest: number, work = async () => {}) =>
    context.step(name, async () => {
      const others = history.sagas.filter((other) => other.execution.runId === execution.runId)
      if (others.some(({ steps }) => steps.some((one) => one.name === name))) history.count('step cut short')
      record.steps.push({ name, started: timeline.moment() })
      await work()
      await pause(execution.host, chance.between(1, longest))
      return `${name} of execution ${number}`
    })
  /** An abort is no outcome of a step or child, so it is thrown on. */
  const orFailure = (error) =>
    /Doomed|RunFailed|BUDGET|FORBIDDEN/.test(`${error.name} ${error.code}`) ? FAILED : Promise.reject(error)

  see('plan', await step('plan', 50, () => spend('inside')))
  await spend('outside')

  const nap = context.sleep('nap', chance.between(0, 1500)).then(() => 'nap')
  const winner = await Promise.race([nap, step('racer', 1500)])
  history.count(`race: ${winner === 'nap' ? winner : 'step'}`)
  see('race', winner)

  const maybeFail = async () => {
    if (chance.happens(0.4)) throw Object.assign(new Error('The step failed.'), { name: 'Doomed' })
  }
  see('risk', await step('risk', 50, maybeFail).catch(orFailure))

  for (const timeout of [chance.between(0, 3000), chance.maybe(0.7, chance.between(0, 3000))]) {
    const message = await context.receive<string>(MESSAGES, { timeout })
    history.count(`receive: ${message ? 'message' : 'timeout'}`)
    see('receive', message?.data ?? 'timeout')
  }

  const children = ['leaf', 'scarce'].map((job) =>
    context.call(job, job, { ...context.input, tag: `${job} called by ${context.id}` }).then(() => 'result', orFailure),
  )
  const [beside, ...outcomes] = await Promise.all([step('beside', 300), ...children])
  for (const outcome of outcomes) history.count(`call: ${outcome === FAILED ? 'failure' : outcome}`)
  // The children's failures are only certain to be saved once a later step is.
  see('last', await step('last', 50))
  see('children', [beside, ...outcomes].join())
  history.count('saga finished')
}
