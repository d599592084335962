import type { Broadcast, Bus } from '../../events/bus/bus.ts'
import { HeartError, hasCode, messageOf } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import type { Clock } from '../../events/runtime/clock.ts'
import type { HeartbeatStore } from '../../store/store.ts'
import { appendEntries } from '../log/event-log.ts'
import { jobEventMessages } from '../log/job-events.ts'
import { QueuesDamaged } from '../queues/damage.ts'
import { updateQueues } from '../queues/queues.ts'
import { rebuildQueues } from '../queues/rebuild.ts'
import { type Operation, perform, resultOf } from '../transaction/operation.ts'
import { Turn, type TurnContext } from '../transaction/turn.ts'
import { Prefetch } from './prefetch.ts'

/**
 * One piece of work in a turn. `run` may be repeated after a conflict, so it must have no effect outside the
 * transaction. Such effects belong in `turn.afterCommit`, or in `done` and `fail`, one of which is called once.
 */
export interface Task<Result = unknown> {
  exclusive?: boolean
  prefetch?(prefetch: Prefetch): void
  run(turn: Turn): Operation<Result>
  done(result: Result): void
  fail(error: HeartError): void
}

/**
 * Every Heart scans the store for due work at least this often. So a turn notifies other Hearts only if one of its runs
 * becomes ready sooner than this: their own scans find later runs in time.
 */
export const SCAN_EVERY = SECOND

export function asStoreFailure(error: unknown): HeartError {
  return hasCode(error, 'STORE_FAILED')
    ? error
    : new HeartError('STORE_FAILED', `The store failed: ${messageOf(error)}`, { cause: error })
}

/** Runs tasks in one transaction. Events are published and tasks completed only after the commit is on disk. */
export class Committer {
  /** Where events are published. */
  readonly buses: Bus[] = []
  /** When a transaction last had to be retried because it conflicted with another. */
  conflictAt = Number.NEGATIVE_INFINITY
  readonly #store: HeartbeatStore
  readonly #clock: Clock
  readonly #context: TurnContext

  constructor(clock: Clock, context: TurnContext) {
    this.#store = context.settings.store
    this.#clock = clock
    this.#context = context
  }

  read<Result>(query: (turn: Turn) => Operation<Result>): Promise<Result> {
    return this.#store.transact('read', (transaction) =>
      perform(query(new Turn(transaction, this.#clock.now(), this.#context))),
    )
  }

  /**
   * Commits tasks as one turn, and calls `committed` with it. If a task throws, each task is retried in a turn of its
   * own, so that only the faulty one fails. If the store itself fails, all of them fail. If the turn fills up with large
   * records, the remaining tasks go into further turns.
   */
  async commit(tasks: Task[], committed: (turn: Turn) => void): Promise<void> {
    for (let left = tasks; left.length; ) left = await this.#commitSome(left, committed)
  }

  /** Resolves to the tasks for which the turn had no room. */
  async #commitSome(
    tasks: Task[],
    committed: (turn: Turn) => void,
    { mayRepair = true, isExclusive = tasks.some(({ exclusive }) => exclusive) } = {},
  ): Promise<Task[]> {
    let outcome: Outcome
    let attempts = 0
    try {
      outcome = await this.#store.transact(isExclusive ? 'exclusive' : 'write', (transaction) => {
        const now = this.#clock.now()
        if (++attempts > 1) this.conflictAt = now
        return perform(runTasks(new Turn(transaction, now, this.#context), tasks))
      })
    } catch (error) {
      if (error instanceof QueuesDamaged && mayRepair) {
        // A turn that is about to lose a race can see this in sound queues, as when another has just inserted one of its
        // new runs. So only a turn that has the store to itself is believed.
        if (!isExclusive) return this.#commitSome(tasks, committed, { isExclusive: true })
        await this.#repair(error, committed)
        return this.#commitSome(tasks, committed, { mayRepair: false })
      }
      if (tasks.length > 1 && !hasCode(error, 'STORE_FAILED'))
        for (const task of tasks) await this.commit([task], committed)
      else for (const task of tasks) task.fail(asStoreFailure(error))
      return []
    }
    const { turn, results, messages } = outcome
    turn.records.cacheLeasedRuns()
    const events = messages.concat(jobEventMessages(turn))
    if (events.length) for (const bus of this.buses) bus.publish(events)
    for (const action of turn.afterCommit) action()
    for (const [index, result] of results.entries()) tasks[index]?.done(result)
    committed(turn)
    return tasks.slice(results.length)
  }

  /** If this fails, so do the tasks that found the damage, when they are tried again. */
  async #repair(damage: QueuesDamaged, committed: (turn: Turn) => void): Promise<void> {
    const { logger } = this.#context.settings
    logger.error({ err: damage }, 'The queues are damaged, and are being rebuilt from the runs')
    const fail = (err: HeartError): void => logger.error({ err }, 'The queues could not be rebuilt')
    await this.#commitSome([{ run: rebuildQueues, exclusive: true, done: () => {}, fail }], committed, {
      mayRepair: false,
    })
  }
}

interface Outcome {
  turn: Turn
  results: unknown[]
  messages: Broadcast[]
}

function* runTasks(turn: Turn, tasks: Task[]): Operation<Outcome> {
  const prefetch = new Prefetch()
  for (const task of tasks) task.prefetch?.(prefetch)
  yield* prefetch.load(turn)
  const results: unknown[] = []
  for (const task of tasks) {
    results.push(yield* task.run(turn))
    if (turn.records.isFull) break
  }
  yield* updateQueues(turn)
  // The polls that were left for the next turn would not know of this turn's ready runs. A scan makes them search.
  if (results.length < tasks.length && turn.readyAt <= turn.now) turn.wakeBy(turn.now)
  yield* turn.records.flush()
  if (turn.readyAt < turn.now + SCAN_EVERY) yield* resultOf(turn.records.transaction.notify())
  return { turn, results, messages: yield* appendEntries(turn) }
}
