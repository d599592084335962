import type { Scope } from '../../events/contract/values.ts'
import { sleep } from '../../events/runtime/clock.ts'
import { type JobContext, type Middleware, PermanentError, RetryAfter } from '../../index.ts'
import { currentRun } from '../../jobs/publishing/current-run.ts'
import type { History, Input } from './history.ts'
import type { JobName } from './settings.ts'
import type { Host, Moment } from './timeline.ts'

export type Context = JobContext<Input>

/** One execution of a handler, as the handler saw it. */
export interface Execution {
  runId: string
  job: JobName
  conversationId: string | undefined
  host: Host
  lease: string
  userId: string
  scope: Scope
  input: Input
  scheduledFor: number
  manner: 'obeys its signal' | 'ignores its signal' | 'never reads its signal'
  started: Moment
  /** When `signal` aborted, if that was before the handler ended. */
  aborted?: Moment & { reason: 'timeout' | 'lease lost' | 'handed back' | 'cancelled' }
  /** When the handler returned, threw or was dropped. Unset if its process ended first. */
  ended?: Moment
  isDropped?: true
  /** Whether it ended without throwing, and had not been dropped. */
  returned: boolean
}

const REASONS = { TimeoutError: 'timeout', AbortError: 'handed back', HeartError: 'lease lost' } as const

function reasonFor({ name, message }: Error): Execution['aborted']['reason'] {
  return message === 'The run was cancelled.' ? 'cancelled' : REASONS[name]
}

const executionOf = new WeakMap<object, Execution>()

/** Records the end of each handler. One that is dropped in a wait cannot do so itself. */
export function recordingEnds(host: Host, history: History): Middleware {
  return {
    around: (context, next) =>
      next().finally(() => {
        const execution = executionOf.get(context)
        if (execution.ended) return
        execution.ended = history.timeline.moment()
        execution.isDropped = true
        history.note(host.name, () => `drops run ${execution.runId}, which waits`)
      }),
  }
}

type Work = (context: Context, execution: Execution) => Promise<void>

/**
 * Wraps a job's work in a handler that records its execution in the history. The handler is sometimes slow, blocks its
 * process, ignores its `signal` or throws. One that obeys its `signal` stops at the instant of the abort.
 */
export function handlerOf(job: JobName, host: Host, history: History, work?: Work) {
  const { chance, timeline, settings } = history
  const { lease } = settings
  const { timeout } = settings.jobs[job]

  async function behave(context: Context, execution: Execution): Promise<void> {
    const { manner, runId } = execution
    const signal = manner === 'obeys its signal' ? context.signal : undefined
    const wait = async (delay: number) => {
      await sleep(host, delay, signal)
      signal?.throwIfAborted()
    }
    await wait(history.injects('linger') ? longTime() : chance.between(1, 40))
    await work?.(context, execution)
    await wait(chance.between(1, 40))
    if (history.injects('block')) {
      const length = history.nearLeaseEdge()
      history.note(host.name, () => `IS BLOCKED by run ${runId} for ${length} ms`)
      await history.pause(host, length)
      if (chance.happens(0.3)) await wait(chance.between(1, 40))
    }
    if (history.injects('misbehave')) throw new Error('The handler failed.')
    if (history.injects('failForGood')) throw new PermanentError('The handler gave up.')
    // A provider that throttles one run often throttles those beside it, so that holds overlap.
    const isThrottled = timeline.elapsed - history.throttledAt.get(job) < 100 && !history.healed && chance.happens(0.6)
    if (isThrottled || history.injects('retryAfter')) {
      if (!isThrottled) history.throttledAt.set(job, timeline.elapsed)
      const [after, hold] = [chance.between(0, 2500), chance.pick([undefined, 'key', 'key', 'job'] as const)]
      history.count(`hold: ${hold ?? 'none'}`)
      history.note(host.name, () => `puts run ${runId} back for ${after} ms, and holds ${hold ?? 'nothing'}`)
      throw new RetryAfter(chance.pick([after, after, new Date(timeline.now + after - 200)]), { hold })
    }
  }

  /** Records the abort. Rejects at that instant if the handler obeys its signal, and otherwise never settles. */
  function watch(signal: AbortSignal, execution: Execution): Promise<never> {
    return new Promise((_, reject) => {
      const onAbort = () => {
        if (execution.ended) return
        execution.aborted = { ...timeline.moment(), reason: reasonFor(signal.reason) }
        history.count(`signal: ${execution.aborted.reason}`)
        history.note(host.name, () => `aborts run ${execution.runId}: ${execution.aborted.reason}`)
        if (execution.manner !== 'obeys its signal') return
        execution.ended = timeline.moment()
        reject(signal.reason)
      }
      if (signal.aborted) onAbort()
      else signal.addEventListener('abort', onAbort)
    })
  }

  function longTime(): number {
    return history.nearLeaseEdge() + (timeout < lease ? timeout : 0)
  }

  return async (context: Context): Promise<void> => {
    const { id: runId, conversationId, userId, scope, input } = context
    const ignoring = chance.pick(['ignores its signal', 'never reads its signal'] as const)
    const manner = history.injects('ignoreSignal') ? ignoring : 'obeys its signal'
    const execution: Execution = {
      ...{ runId, job, conversationId, host, userId, scope, input, lease: currentRun().credentials.lease },
      ...{ scheduledFor: context.scheduledFor.getTime(), started: timeline.moment() },
      ...{ manner, returned: false },
    }
    history.executions.push(execution)
    executionOf.set(context, execution)
    history.note(host.name, () => `starts run ${runId} (${job}), attempt ${context.attempt}, which ${manner}`)
    const stopped = manner === 'never reads its signal' ? [] : [watch(context.signal, execution)]
    try {
      await Promise.race([...stopped, behave(context, execution)])
      if (execution.isDropped) history.count('went on after its drop')
      else execution.returned = true
    } finally {
      execution.ended ??= timeline.moment()
      if (!execution.isDropped)
        history.note(host.name, () => `ends run ${runId}: it ${execution.returned ? 'returns' : 'throws'}`)
    }
  }
}
