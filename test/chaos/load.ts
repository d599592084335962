import { setTimeout as sleep } from 'node:timers/promises'
import { pino } from 'pino'
import { hasCode } from '../../events/contract/errors.ts'
import { JobDispatcher } from '../../index.ts'
import { Audit } from './audit.ts'
import { APP } from './fleet.ts'
import { RATE, USERS } from './limits.mjs'
import { type Entry, Records } from './records.ts'

/** Deliberately long: this timeout is only meant to end a wait that would otherwise hang. */
const WAIT_TIMEOUT = 120_000
const REQUEST_EVERY = 10
const MAX_REQUESTS = 60_000
/**
 * The steady load pauses while this many requests are unanswered or unfinished, so that a slow machine can catch up.
 */
const MAX_BACKLOG = 500
const PERIOD = 200
/** More runs of `limited` than its rate lets start at once. */
const LIMITED_BATCH = 1.6 * RATE.limit
const DOOMED_BATCH = 4
const SAGA_SHARE = 0.1
/** Recurring heartbeats with `missed: 'all'`: every one of their occurrences must run. */
const STRICT = ['strict-1', 'strict-2']
/** Recurring heartbeats with the default policies: they may skip or merge occurrences, but must keep firing. */
const LENIENT = ['lenient', `${APP}/pulse`]

/** The producer. It submits work, and reads the workers' records to learn what has run. */
export class Load {
  readonly audit = new Audit()
  /** How many requests failed with each of the error codes that mean an outage. */
  readonly outages = { HEART_UNAVAILABLE: 0, STORE_FAILED: 0 }
  /** What the handlers of the job `limited` have recorded. */
  readonly limited: Entry[] = []
  /** How many runs the workers have started. */
  starts = 0
  /** How many runs failed on losing their fifth lease, which is expected under faults, and were then retried. */
  exhausted = 0
  /** The longest that a call of `recovered` has waited, in ms. */
  slowestRecovery = 0
  readonly #dispatcher: JobDispatcher
  readonly #records: Records
  readonly #latestOccurrence = new Map<string, number>()
  /** The keys of the latest batch of `limited` runs. */
  #batch: string[] = []
  #asked = 0
  #unanswered = 0
  #anchor: number | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(nats: string, records: string, requestTimeout: number) {
    this.#dispatcher = new JobDispatcher({ nats, requestTimeout, logger: pino({ level: 'silent' }) })
    this.#records = new Records(records)
  }

  async connect(): Promise<void> {
    await this.#dispatcher.start()
    await this.recovered()
    this.slowestRecovery = 0
  }

  /** Starts the recurrences, and a steady mix of one-shots and enqueues, some with children, limits or steps. */
  async begin(random: () => number): Promise<void> {
    this.#anchor = Date.now()
    const timing = { job: 'leaf', runAt: new Date(this.#anchor), recurrence: { every: PERIOD } }
    const strict = STRICT.map((id) => ({ id, ...timing, missed: 'all', overlap: 'allow' }) as const)
    for (const spec of [...strict, { id: 'lenient', ...timing }])
      await this.until(`${spec.id} is scheduled`, () => this.#dispatcher.scheduleHeartbeat(spec, 'ann'))
    this.#timer = setInterval(() => {
      if (this.#asked >= MAX_REQUESTS || this.#backlog >= MAX_BACKLOG) return
      if (this.#batch.every((key) => this.audit.find(key, 'finished') ?? this.audit.find(key, 'unknown')))
        this.pressLimits()
      if (random() < SAGA_SHARE) return this.startSaga()
      const job = random() < 0.2 ? 'parent' : 'leaf'
      if (random() < 0.3) this.#ask(job, (key) => this.#dispatcher.enqueue(job, key))
      else this.schedule(job, new Date(Date.now() + random() * 500))
    }, REQUEST_EVERY)
  }

  /** Enqueues more runs than the limits let start, and a few that fail. It does not wait for the answers. */
  pressLimits(): void {
    this.#batch = Array.from({ length: LIMITED_BATCH }, (_, index) =>
      this.#ask('limited', (key) => this.#dispatcher.enqueue('limited', key, { userId: USERS[index % USERS.length] })),
    )
    for (let count = 0; count < DOOMED_BATCH; count++)
      this.#ask('doomed', (key) => this.#dispatcher.enqueue('doomed', key))
  }

  /** Enqueues a run with steps, and sends it two messages. Each request is repeated until it is acknowledged. */
  startSaga(): void {
    this.#ask('saga', async (key) => {
      const once = { idempotencyKey: key }
      const runId = await this.until(`${key} is enqueued`, () => this.#dispatcher.enqueue('saga', key, once))
      for (const value of ['message 1', 'message 2']) {
        this.audit.add({ type: 'seen', key: `${key}/${value}`, value })
        await this.until(`${key} has ${value}`, () =>
          this.#dispatcher.send(runId, 'note', value, { idempotencyKey: value }),
        )
      }
      return runId
    })
  }

  /** Schedules a one-shot, and returns its key without waiting for the answer. */
  schedule(job: string, runAt: Date): string {
    return this.#ask(job, async (key) => {
      await this.#dispatcher.scheduleHeartbeat({ id: key, job, input: key, runAt }, 'ann')
      return undefined
    })
  }

  /** Enqueues one run, repeating the request until it is acknowledged, and returns its key. */
  async enqueueUntilAcknowledged(job: string): Promise<string> {
    const key = `${job}-${++this.#asked}`
    const runId = await this.until(`${key} is enqueued`, () =>
      this.#dispatcher.enqueue(job, key, { idempotencyKey: key }),
    )
    this.audit.add({ type: 'acknowledged', key, runId })
    return key
  }

  /**
   * Waits until new work runs: schedules a probe heartbeat every 100 ms until one has been acknowledged and has
   * finished. If `worker` (a pid) is given, the probe must finish on that worker.
   */
  async recovered(worker?: number): Promise<void> {
    const began = Date.now()
    const probes: string[] = []
    let probedAt = 0
    const hasRun = (key: string): boolean => {
      const finish = this.audit.find(key, 'acknowledged') && this.audit.find(key, 'finished')
      return finish !== undefined && finish.worker === (worker ?? finish.worker)
    }
    await this.until(worker ? `worker ${worker} runs new work` : 'new work runs', () => {
      if (probes.some(hasRun)) return true
      if (Date.now() - probedAt < 100) return false
      probedAt = Date.now()
      probes.push(this.schedule('leaf', new Date()))
      return false
    })
    this.slowestRecovery = Math.max(this.slowestRecovery, Date.now() - began)
  }

  /** Waits until every request has its answer, and all that was acknowledged has run. */
  async drained(): Promise<void> {
    // The timeout restarts whenever the backlog shrinks, so a slow machine fails only if it stops making progress.
    for (let before = this.#backlog; before; before = this.#backlog) {
      await this.until('all that was acknowledged has run', async () => {
        await this.#clearFailed()
        return this.#backlog < before
      })
    }
  }

  /** Stops the load, and waits until all expected work has run and the Heart has no heartbeats or unfinished runs. */
  async finish(): Promise<void> {
    clearInterval(this.#timer)
    const end = Date.now()
    for (let time = this.#anchor ?? end; time < end; time += PERIOD)
      for (const id of STRICT) this.audit.add({ type: 'acknowledged', key: `${id}@${time}` })
    const recurring = this.#anchor ? [...STRICT, ...LENIENT] : [`${APP}/pulse`]
    await this.until('every recurrence runs again', () =>
      recurring.every((id) => (this.#latestOccurrence.get(id) ?? 0) >= end),
    )
    await this.drained()
    await this.until('every run is completed', async () => {
      for (const id of recurring) await this.#dispatcher.cancelHeartbeat(id)
      await this.#clearFailed()
      return this.#isIdle()
    })
    this.#readRecords()
  }

  /**
   * Polls `check` until it returns a truthy value, and resolves to that value. The workers' records are read before
   * each call. If `check` rejects because of an outage, polling goes on.
   */
  async until<Result>(what: string, check: () => Result | Promise<Result>): Promise<NonNullable<Result>> {
    for (const began = Date.now(); Date.now() - began < WAIT_TIMEOUT; await sleep(20)) {
      this.#readRecords()
      const result = await Promise.resolve(check()).catch((error: unknown) => void outageOf(error))
      if (result) return result
    }
    throw new Error(`Gave up after waiting ${WAIT_TIMEOUT / 1000} s until ${what}.`)
  }

  get #backlog(): number {
    return this.#unanswered + this.audit.outstanding.size
  }

  #ask(job: string, send: (key: string) => Promise<string | undefined>): string {
    const key = `${job}-${++this.#asked}`
    this.#unanswered++
    void send(key)
      .then(
        (runId): Entry =>
          job === 'doomed' ? { type: 'acknowledged', key: `alert of ${runId}` } : { type: 'acknowledged', key, runId },
        (error: unknown): Entry => {
          this.outages[outageOf(error)]++
          return { type: 'unknown', key }
        },
      )
      .then((entry) => {
        this.audit.add(entry)
        this.#unanswered--
      })
    return key
  }

  #readRecords(): void {
    for (const entry of this.#records.read()) {
      this.audit.add(entry)
      if (entry.type === 'started') this.starts++
      if (entry.job === 'limited') this.limited.push(entry)
      const [id = '', time] = entry.key.split('@')
      if (time) this.#latestOccurrence.set(id, Math.max(Number(time), this.#latestOccurrence.get(id) ?? 0))
    }
  }

  /**
   * Retries the runs that failed by losing too many leases, and discards those of `doomed`. Any other failed run is
   * unexpected, and throws.
   */
  async #clearFailed(): Promise<void> {
    await this.#dispatcher.discardRuns({ job: 'doomed' })
    for await (const { id, job, error } of this.#dispatcher.listRuns({ state: 'failed' })) {
      if (job === 'doomed') continue
      if (error?.code !== 'LEASE_LOST') throw new Error(`Run ${id} of ${job} failed: ${error?.message}`)
      await this.#dispatcher.retryRun(id).catch((refusal: unknown) => {
        // The run may no longer be failed: an earlier retry, whose outcome was unknown, may have been applied.
        if (!hasCode(refusal, 'VALIDATION_FAILED')) throw refusal
      })
      this.exhausted++
    }
  }

  /**
   * Whether nothing is left to run. The listings are read one after another, so they can all miss a run that changes
   * state in between. The workers' records are therefore checked too.
   */
  async #isIdle(): Promise<boolean> {
    const runs = (['pending', 'running', 'failed'] as const).map((state) => this.#dispatcher.listRuns({ state }))
    for (const listing of [this.#dispatcher.listHeartbeats(), ...runs]) for await (const _ of listing) return false
    this.#readRecords()
    return !this.audit.outstanding.size && !this.audit.findings().violations.unfinished.length
  }
}

/**
 * Returns the error's code if it means an outage. Any other error is unexpected: it is rethrown, and fails the round.
 */
function outageOf(error: unknown): keyof Load['outages'] {
  if (hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')) return error.code as keyof Load['outages']
  throw error
}
