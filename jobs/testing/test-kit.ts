import pLimit from 'p-limit'
import { z } from 'zod'
import { LocalBus } from '../../events/bus/local-bus.ts'
import { compiled } from '../../events/contract/compiled.ts'
import { HeartError, validate } from '../../events/contract/errors.ts'
import {
  eventSubject,
  type HeartbeatEvent,
  heartbeatEvent,
  type JobEvent,
  jobEvent,
} from '../../events/contract/events.ts'
import { type Duration, duration, type Instant, instant, millis } from '../../events/contract/time.ts'
import { type Clock, systemClock } from '../../events/runtime/clock.ts'
import { JobDispatcher } from '../dispatcher.ts'
import type { DispatcherOptions } from '../options.ts'
import { loopWatch } from './loop-watch.ts'

/** To stay fast, `advance` prunes only this many times per retention period, and not at every due time. */
const HOUSEKEEPINGS_PER_RETENTION = 10

export interface TestHeartOptions
  extends Pick<
    DispatcherOptions,
    'jobs' | 'heart' | 'database' | 'app' | 'version' | 'concurrency' | 'logger' | 'middleware'
  > {
  /** The time at which the kit's clock starts, and stays until `advance`. Without it, the clock follows `Date`. */
  now?: Instant
}

export interface TestHeart extends AsyncDisposable {
  /** Already started. */
  dispatcher: JobDispatcher
  /** Every heartbeat event and job event so far, in order. */
  events: (HeartbeatEvent | JobEvent)[]
  /** Runs all that is due now and all that those runs enqueue, committed outbox rows included. */
  runJobs(): Promise<void>
  /** Moves the clock forward, stopping at each due time to run what is due. So no occurrence counts as missed. */
  advance(by: Duration): Promise<void>
  stop(): Promise<void>
}

/** Starts a real Heart and dispatcher on a clock that the test controls. Jobs run only in `runJobs` and `advance`. */
export async function testHeart({ now, ...options }: TestHeartOptions = {}): Promise<TestHeart> {
  const start = validate(z.object({ now: instant.optional() }), { now }, 'options').now
  const fixed = start === undefined ? undefined : Date.parse(start)
  /**
   * During an `advance`, the value of `Date.now()` when it began. The kit's clock uses this in place of the real time,
   * so that the time which handlers take does not move the clock.
   */
  let held: number | undefined
  const base = (): number => fixed ?? held ?? Date.now()
  let offset = 0
  const clock: Clock = { ...systemClock, now: () => base() + offset }
  const bus = new LocalBus(clock)
  const events = recordEvents(bus)
  // No lease may run out while a test moves its clock.
  const dispatcher = new JobDispatcher(
    { heart: {}, ...options, lease: '100y' },
    { clock, bus: () => bus, manual: true },
  )
  await dispatcher.start()

  const jobs = options.jobs?.map(({ name }) => name) ?? []

  let housekeptAt = Number.NEGATIVE_INFINITY

  /** Runs everything that can run now. Resolves to the next due time. */
  async function runDue(isLastStep: boolean): Promise<number> {
    const { heart, worker, relay } = dispatcher.service
    if (!heart) throw new HeartError('VALIDATION_FAILED', 'testHeart runs a Heart of its own, so it takes no `nats`.')
    const watchForLoops = loopWatch()
    await relay?.flush()
    if (isLastStep || Math.abs(clock.now() - housekeptAt) >= heart.shortestRetention / HOUSEKEEPINGS_PER_RETENTION) {
      housekeptAt = clock.now()
      await heart.doHousekeeping()
    }
    for (let idleRounds = 0; idleRounds < 2; ) {
      const eventsBefore = events.length
      // Both calls start before either is awaited, so that one turn both fires heartbeats and leases their runs.
      const [executions = []] = await Promise.all([worker?.runDue(), heart.engine.catchUp()])
      watchForLoops(executions)
      await relay?.flush()
      const due = await heart.nextDue(jobs, -1)
      if (due > clock.now()) return due
      idleRounds = events.length > eventsBefore || heart.engine.hasDueWork ? 0 : idleRounds + 1
    }
    // Two rounds made no progress, so the work that is due cannot run here. Return the next due time after it.
    return heart.nextDue(jobs, clock.now())
  }

  let isStopped = false
  const oneAtATime = pLimit(1)
  const advance = (by: Duration): Promise<void> =>
    oneAtATime(async () => {
      const finalOffset = offset + millis(validate(duration, by, 'duration'))
      held = Date.now()
      try {
        const step = (): Promise<number> => runDue(offset >= finalOffset)
        for (let due = await step(); offset < finalOffset; due = await step())
          offset = Math.max(offset, Math.min(finalOffset, due - base()))
        await dispatcher.service.runWatch.look()
      } catch (error) {
        if (!isStopped) throw error
        throw new HeartError('NOT_STARTED', 'The test kit was stopped. Await `runJobs` and `advance` before `stop`.', {
          cause: error,
        })
      } finally {
        held = undefined
      }
    })

  const runJobs = (): Promise<void> => advance(0)
  const stop = (): Promise<void> => {
    isStopped = true
    return dispatcher.stop()
  }
  return { dispatcher, events, runJobs, advance, stop, [Symbol.asyncDispose]: stop }
}

function recordEvents(bus: LocalBus): TestHeart['events'] {
  const events: TestHeart['events'] = []
  for (const schema of [...heartbeatEvent.options, ...jobEvent.options]) {
    bus.subscribe(eventSubject(schema.shape.type.value), (body) => {
      const parsed: unknown = JSON.parse(body)
      for (const event of Array.isArray(parsed) ? parsed : [parsed]) events.push(compiled(schema).parse(event))
    })
  }
  return events
}
