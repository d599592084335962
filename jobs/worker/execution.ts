import { HeartError, hasCode, quote } from '../../events/contract/errors.ts'
import { keyText } from '../../events/contract/journal.ts'
import type { Request } from '../../events/contract/protocol.ts'
import type { LeasedRun } from '../../events/contract/records.ts'
import { runCancelled } from '../../events/contract/refusals.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { json, narrowScope, type Scope } from '../../events/contract/values.ts'
import { inCleanContext } from '../../events/runtime/clean-context.ts'
import { childId, digest } from '../../events/runtime/ids.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import { readInput, resultOf } from '../definition/inputs.ts'
import type { JobRuntime } from '../definition/job.ts'
import { endingFrom, failureFrom } from '../definition/run-error.ts'
import { insideRun } from '../publishing/current-run.ts'
import { PastRequests } from '../publishing/past-requests.ts'
import type { Publisher } from '../publishing/publisher.ts'
import { type Host, Replay } from '../steps/replay.ts'
import { WENT_ON } from '../steps/step-errors.ts'
import { HandlerCall } from './handler-call.ts'
import type { LeaseTerm } from './lease-term.ts'
import { RunContext, type RunServices } from './run-context.ts'

type Report = Omit<Request<'work.settle'>, 'run'>

/** How an attempt ended, in the form of a `settle` request. `lost` is not reported: the Heart has taken the run back. */
export type Ending = Omit<Report, 'outcome'> & { outcome: Report['outcome'] | 'lost' }

/** One execution of a run's handler, in this process. It is a whole attempt, unless the handler waits. */
export class Execution implements Host {
  readonly run: LeasedRun
  readonly job: JobRuntime
  readonly credentials: Credentials
  readonly publisher: Publisher
  /** Resolves when the handler has finished, or when the attempt is aborted, whichever comes first. */
  readonly ended: Promise<Ending>
  readonly children: string[] = []
  readonly handlerCall = new HandlerCall(() => this.noteGoingOn())
  /** The run's stored scope, plus the keys that the job's `scope` function derives from the input. */
  scope: Scope
  started = false
  /** The term of the latest grant or renewal of the lease. */
  term: LeaseTerm | undefined
  /** The handler has been called and has not returned. That can outlast an abort. */
  isExecuting = false
  /** The result of `waitForHandler`, once that has been called. */
  handlerGone: Promise<unknown> | undefined
  readonly #services: RunServices
  #resolve = (_ending: Ending): void => {}
  #ending: Ending | undefined
  #cancelTimeout: (() => void) | undefined
  /** Only exists once the handler has asked for its `signal`. */
  #controller: AbortController | undefined
  #abortReason: Error | undefined
  #isCancelled = false
  /** These two only exist once the handler needs them. */
  #replay: Replay | undefined
  #pastRequests: PastRequests | undefined
  #handlerReturned: WakeSignal | undefined
  #requestsUnderWay: Set<Promise<unknown>> | undefined
  #enqueued: Map<string, number> | undefined

  constructor(run: LeasedRun, lease: string, job: JobRuntime, services: RunServices) {
    this.run = run
    this.job = job
    this.credentials = { id: run.id, lease }
    this.publisher = services.publisher
    this.scope = run.scope
    this.#services = services
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve
    })
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.term?.isOver) this.doubtLease()
    if (this.#abortReason) this.#controller.abort(this.#abortReason)
    return this.#controller.signal
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined
  }

  get isSuspended(): boolean {
    return this.#ending?.outcome === 'waiting'
  }

  get isAbortedOrUnstarted(): boolean {
    return this.#abortReason !== undefined || !this.started
  }

  get isLeaseInDoubt(): boolean {
    return this.term?.isNearlyOver ?? false
  }

  get hasRequestsUnderWay(): boolean {
    return Boolean(this.#requestsUnderWay?.size)
  }

  get replay(): Replay {
    this.#pastRequests ??= new PastRequests()
    this.#replay ??= new Replay(this, this.#services.client, this.#pastRequests)
    if (this.#abortReason) this.#replay.abort(this.#abortReason)
    return this.#replay
  }

  get pastRequests(): PastRequests | undefined {
    this.#pastRequests ??= new PastRequests()
    return this.#replay?.callingStep ? undefined : this.#pastRequests
  }

  get logFields(): { job: string; jobId: string; attempt: number } {
    return { job: this.run.job, jobId: this.run.id, attempt: this.run.attempt }
  }

  /** The run has saved steps, which `loadJournal` must read before it starts. */
  get lacksJournal(): boolean {
    return this.run.hasJournal === true && !this.#replay && !this.#ending
  }

  loadJournal(): Promise<void> {
    return this.replay.load().catch((error: unknown) => this.#end(endingFrom(error)))
  }

  start(): void {
    if (this.#ending) return
    this.started = true
    void inCleanContext(() => this.#execute())
  }

  /**
   * No renewal was answered in time, so the Heart may be about to give the run away. That aborts a handler which has its
   * `signal`. Any other handler would not notice, so it goes on, and its result counts if the Heart still accepts it.
   */
  doubtLease(): void {
    // A handler that has returned has nothing left to abort, and its result still counts.
    if (this.#controller && (this.isExecuting || !this.started))
      this.#abortForLease('No Heart renewed the lease on this run in time', 'handed-back')
  }

  loseLease(): void {
    this.#abortForLease('The lease on this run was lost', 'lost')
  }

  handBack(): void {
    this.#abort(new DOMException('The dispatcher is stopping, and hands this run back.', 'AbortError'), {
      outcome: 'handed-back',
    })
  }

  /** The run was cancelled. It is handed back, since the Heart ends it as cancelled whatever the worker reports. */
  cancel(): void {
    this.#isCancelled = true
    this.#abort(new DOMException('The run was cancelled.', 'AbortError'), { outcome: 'handed-back' })
  }

  failForGood(error: Error): void {
    this.#abort(error, { ...failureFrom(error), permanent: true })
  }

  noteGoingOn(): void {
    if (!this.handlerCall.isDropped || this.replay.stragglers.hasGoneOn) return
    const note = this.replay.stragglers.noteGoingOn(this.job.timeout)
    const { logger, client } = this.#services
    logger.warn(this.logFields, WENT_ON)
    if (note) client.call('work.wake', { run: this.credentials, ...note }, { untilAnswered: true }).catch(() => {})
  }

  /** Resolves when the handler returns, when `limit` ms have passed, or on `giveUp`. */
  waitForHandler(limit: number): Promise<unknown> {
    this.#handlerReturned = new WakeSignal(this.#services.client.clock)
    this.handlerGone = this.#handlerReturned.wait(limit)
    return this.handlerGone
  }

  giveUp(): void {
    this.#handlerReturned?.notify()
  }

  /**
   * Calls `send` with the run's credentials, or throws if this worker has aborted the attempt.
   * If the Heart took the lease, the request is still sent, so that the Heart refuses it and records that in its log.
   */
  async sendWithLease<Result>(send: (credentials: Credentials) => Promise<Result>): Promise<Result> {
    // What is left of a dropped handler must not go on, not even into a `catch`.
    if (this.isSuspended) return new Promise(() => this.noteGoingOn())
    if (this.#isCancelled) throw runCancelled(this.run.id)
    if (this.#abortReason && this.#ending?.outcome !== 'lost') {
      const message = `Run ${quote(this.run.id)} can write nothing more. ${this.#abortReason.message} If this code does not belong to the run, wrap it in \`outsideRun\`.`
      throw new HeartError('LEASE_LOST', message)
    }
    try {
      return await this.track(send(this.credentials))
    } catch (error) {
      if (hasCode(error, 'LEASE_LOST')) this.loseLease()
      throw error
    }
  }

  /** Keeps the execution from ending, and its handler from being dropped, until a request has its answer. */
  track<Result>(reply: Promise<Result>): Promise<Result> {
    this.#requestsUnderWay ??= new Set()
    this.#requestsUnderWay.add(reply)
    return reply.finally(() => {
      this.#requestsUnderWay?.delete(reply)
      this.#replay?.poke()
    })
  }

  /** A step's children are counted apart, since a replay skips the steps before it. */
  nextChildId(job: string, input: unknown): string {
    const step = this.#replay?.callingStep
    const request = digest(job, json.safeParse(input).data) + (step ? ` ${keyText(step)}` : '')
    this.#enqueued ??= new Map()
    const nth = (this.#enqueued.get(request) ?? 0) + 1
    this.#enqueued.set(request, nth)
    return childId(this.run.id, request, nth)
  }

  async #execute(): Promise<void> {
    let context: RunContext
    try {
      const { input, claim } = readInput(this.job, this.run.input)
      this.scope = Object.freeze(narrowScope(this.run.scope, claim))
      context = new RunContext(this, input, this.#services)
    } catch (error) {
      return this.#end({ ...failureFrom(error), permanent: true })
    }
    this.#cancelTimeout = this.#services.client.clock.after(this.job.timeout, () => this.#timeOut())
    this.isExecuting = true
    const ending = await this.#callHandler(context)
    this.#replay?.close()
    // Steps that execute beside one that threw are still saved, so that the next attempt need not repeat them.
    if (this.#replay && ending.outcome !== 'completed') await this.#replay.idle()
    this.isExecuting = false
    this.#handlerReturned?.notify()
    // Wait for requests that the handler did not await. They would be refused if the run were settled first.
    while (this.#requestsUnderWay?.size) await Promise.allSettled(this.#requestsUnderWay)
    this.#end(this.#replay && !this.#ending ? await this.#replay.finish(ending).catch(endingFrom) : ending)
  }

  async #callHandler(context: RunContext): Promise<Ending> {
    let returned: unknown
    try {
      returned = await insideRun(this, () => this.handlerCall.run(this.job.run, context, this.#services.middleware))
    } catch (error) {
      const ending = endingFrom(error)
      // The run has asked for itself, which can be an endless loop too.
      if ('retry' in ending) this.children.push(this.run.id)
      return ending
    }
    if (this.handlerCall.isDropped) return { outcome: 'waiting' }
    try {
      return { outcome: 'completed', result: resultOf(this.job, returned) }
    } catch (error) {
      return { ...failureFrom(error), permanent: true }
    }
  }

  #timeOut(): void {
    const message = `The run timed out after ${this.job.timeout} ms. Raise the job's \`timeout\` if it needs longer.`
    this.#abort(new DOMException(message, 'TimeoutError'), { outcome: 'failed', error: { message } })
  }

  #abortForLease(why: string, outcome: 'lost' | 'handed-back'): void {
    if (this.#ending) return
    if (this.started) this.#services.logger.warn({ ...this.logFields, cause: why }, 'A run lost its lease')
    this.#abort(new HeartError('LEASE_LOST', `${why}, and another worker may have it.`), { outcome })
  }

  /** Whatever the handler returns after this is ignored, since it may have stopped halfway because of its `signal`. */
  #abort(reason: Error, ending: Ending): void {
    if (this.#ending) return
    this.#abortReason = reason
    this.#end(ending)
    this.#replay?.abort(reason)
    inCleanContext(() => insideRun(this, () => this.#controller?.abort(reason)))
  }

  #end(ending: Ending): void {
    this.#ending ??= ending
    this.#cancelTimeout?.()
    this.#resolve(this.#ending)
  }
}
