import type { Client } from '../../events/client/client.ts'
import { hasCode } from '../../events/contract/errors.ts'
import type { SavedEntry, StepRecord } from '../../events/contract/journal.ts'
import { MAX_STEPS } from '../../events/contract/limits.ts'
import { journalFull, leaseLost, tooManySteps } from '../../events/contract/refusals.ts'
import { SECOND } from '../../events/contract/time.ts'
import type { CallingRun } from '../publishing/current-run.ts'
import type { PastRequests } from '../publishing/past-requests.ts'
import { Answer } from './answer.ts'
import { type CallingStep, currentStep } from './current-step.ts'
import { Journal } from './journal.ts'
import { type Asked, Outstanding } from './outstanding.ts'
import { insideAStep, kindChanged, nameInFlight, waitInMiddleware } from './step-errors.ts'
import { Stragglers } from './stragglers.ts'
import { type Mark, Unsaved } from './unsaved.ts'

/** While a step executes beside a wait, this is how often the Heart is asked whether the wait has ended. */
const LOOK_EVERY = SECOND
/** A handler that catches this many refusals after its execution has ended is in a loop, and gets no further answer. */
const MAX_REFUSALS = 100

export type HandlerState = 'uncalled' | 'executing' | 'returned' | 'threw'

/** What a replay needs of the execution that it belongs to. */
export interface Host extends CallingRun {
  readonly hasRequestsUnderWay: boolean
  /** No renewal has been answered for most of a lease, so another worker may have the run. */
  readonly isLeaseInDoubt: boolean
  /** Aborts the execution, and fails the run with no retry. */
  failForGood(error: Error): void
  readonly handlerCall: {
    readonly state: HandlerState
    /** Abandons the handler, which waits for nothing but its waits. */
    drop(): void
  }
  /** Code of the handler has executed. If that had been dropped, the run must execute again. */
  noteGoingOn(): void
}

/** Does a step's work, or begins a wait. `mark` is the moment at which the handler asked for it. */
export type Begin = (asked: Asked, mark: Mark) => Promise<void>

/**
 * One execution's way through a run's steps and waits. Whatever the journal has is answered from there, and the rest is
 * begun. When the handler waits for nothing but waits, it is dropped.
 */
export class Replay {
  readonly journal: Journal
  readonly unsaved: Unsaved
  readonly stragglers: Stragglers
  readonly #host: Host
  readonly #client: Client
  readonly #outstanding = new Outstanding()
  readonly #busy = new Set<Promise<void>>()
  /** How many steps and waits the run has, saved or not. */
  #count = 0
  /** The handler gets no more answers, because it has been dropped or has finished. */
  #isClosed = false
  #abortReason: Error | undefined
  #refusals = 0
  /** How many failed children the Heart is being asked about. Other answers wait, or they would overtake these. */
  #childrenInDoubt = 0
  #isTickDue = false
  #cancelLook: (() => void) | undefined

  constructor(host: Host, client: Client, requests: PastRequests) {
    this.#host = host
    this.#client = client
    this.unsaved = new Unsaved(requests)
    this.stragglers = new Stragglers(client.clock)
    this.journal = new Journal(host, client, (entry, record) => {
      if (entry.type === 'requestsMade') for (const [key, reply] of entry.replies) requests.saved.set(key, reply)
      else if (entry.type === 'wentOn') this.stragglers.add(entry.place, entry.delay)
      else if (record && entry.type !== 'failureCaught') this.#outstanding.noteRecord(record)
      this.poke()
    })
  }

  /** The step that the calling code is inside. */
  get callingStep(): CallingStep | undefined {
    return currentStep(this)
  }

  async load(): Promise<void> {
    await this.journal.load()
    this.#count = this.journal.records.size
  }

  /** Implements `step`, `sleep`, `receive` and `call`. */
  ask(kind: StepRecord['kind'], name: string, begin: Begin): Promise<unknown> {
    const answer: Answer = new Answer((resolve, reject) => {
      if (this.#abortReason && ++this.#refusals <= MAX_REFUSALS) reject(this.#abortReason)
      if (this.#abortReason || this.#isClosed) return this.#host.noteGoingOn()
      const onceAwaited = (action: () => void): void => answer.onceAwaited(action)
      const asked = { kind, ...this.#outstanding.nextKey(name), isBusy: false, resolve, reject, onceAwaited }
      const record = this.journal.get(asked)
      const mistake = this.#mistakeIn(asked, record)
      if (mistake) throw this.fail(mistake)
      this.#outstanding.add(asked)
      this.stragglers.noteActivity('asked')
      if (!record) this.#work(asked, (mark) => begin(asked, mark))
      else if (record.failedRun && !record.isCaught) this.#work(asked, () => this.#lookAgainAtChild(record))
      else this.#outstanding.noteRecord(record)
      this.poke()
    })
    return answer
  }

  /** Keeps a step's failure, in case the handler catches it and goes on. */
  noteFailure(asked: Asked, failure: Extract<SavedEntry, { type: 'stepEnded' }>): void {
    const follows = this.#outstanding.answeredUpTo
    asked.onceAwaited(() => this.unsaved.addFailure({ ...failure, follows }))
  }

  /** Fails the run for a mistake that no retry can mend. Returns the error, to be thrown. */
  fail(mistake: Error): Error {
    this.#host.failForGood(mistake)
    return mistake
  }

  /** Saves all that happened before `mark`, and then `entry`. */
  async save(mark: Mark, entry?: SavedEntry): Promise<void> {
    try {
      if (this.#host.hasEnded) throw this.#abortReason ?? leaseLost(this.#host.run.id)
      await this.journal.saveEach([...this.unsaved.take(mark), ...(entry ? [entry] : [])])
    } catch (error) {
      throw hasCode(error, 'LIMIT_EXCEEDED', 'VALIDATION_FAILED') ? this.fail(error) : error
    }
  }

  /** Looks soon at whether the handler can be answered, or has to be dropped. */
  poke(): void {
    if (this.#isTickDue) return
    this.#isTickDue = true
    // A whole turn of the event loop lets the handler act on each answer before it gets the next.
    this.#client.clock.soon(() => {
      this.#isTickDue = false
      this.#tick()
    })
  }

  /** The execution was aborted. A step that is executing is refused when it returns, and everything else at once. */
  abort(reason: Error): void {
    if (this.#isClosed) return
    this.close()
    this.#abortReason = reason
    for (const { name, kind, isBusy } of this.#outstanding.all)
      if (kind !== 'step' || !isBusy) this.#outstanding.reject(name, reason)
  }

  close(): void {
    this.#isClosed = true
    this.#cancelLook?.()
    this.stragglers.stop()
  }

  /** Resolves once the steps that are executing have been saved, or have failed. */
  async idle(): Promise<void> {
    await Promise.all(this.#busy)
  }

  /** Saves what is left, unless the handler threw, and gives the ending to report. */
  async finish<Ending extends { outcome: string }>(ending: Ending): Promise<Ending & { seen?: number }> {
    const { now } = this.unsaved
    // A completed run has no replay. Its caught failures are only saved for `listSteps`.
    if (ending.outcome === 'completed')
      await this.journal.saveEach(this.unsaved.take({ ...now, requests: 0 })).catch(() => {})
    if (ending.outcome !== 'waiting') return ending
    await this.save(now)
    return { ...ending, seen: this.#outstanding.hasEnded || this.stragglers.hasGoneOn ? 0 : this.journal.length }
  }

  #mistakeIn(asked: Asked, record: StepRecord | undefined): Error | undefined {
    const outer = this.callingStep
    if (outer && !outer.hasReturned) return insideAStep(asked, outer.name)
    if (this.#outstanding.get(asked.name)) return nameInFlight(asked)
    if (record && record.kind !== asked.kind) return kindChanged(asked, record)
    return !record && ++this.#count > MAX_STEPS ? tooManySteps() : undefined
  }

  /** A failure that no handler has caught is not final: someone may have retried the child since. */
  async #lookAgainAtChild(record: StepRecord): Promise<void> {
    this.#childrenInDoubt++
    try {
      await this.journal.waitAgain(record, record.failedRun?.id ?? '')
      if (this.journal.get(record) === record) this.#outstanding.noteRecord(record)
    } finally {
      this.#childrenInDoubt--
    }
  }

  #work(asked: Asked, work: (mark: Mark) => Promise<void>): void {
    const mark = this.unsaved.now
    // Other branches of a handler that has thrown go on until its middleware ends. That shows no failure to be caught.
    if (this.#host.handlerCall.state === 'threw') mark.failures = 0
    asked.isBusy = true
    const started = this.#host.isLeaseInDoubt ? this.journal.refresh().then(() => work(mark)) : work(mark)
    const done: Promise<void> = started
      .then(
        () => this.#abortReason && this.#outstanding.reject(asked.name, this.#abortReason),
        (error: unknown) => this.#outstanding.reject(asked.name, error),
      )
      .finally(() => {
        asked.isBusy = false
        this.#busy.delete(done)
        this.stragglers.noteActivity('answered')
        this.poke()
      })
    this.#busy.add(done)
  }

  #tick(): void {
    if (this.#isClosed || this.#childrenInDoubt || !this.#outstanding.size) return
    const ended = this.#outstanding.takeEnded()
    if (ended) this.#answer(ended)
    else if (this.#busy.size || this.#host.hasRequestsUnderWay) this.#lookLater()
    else this.#dropHandler()
  }

  /** A handler that has ended is not waiting, whatever waits it has left open. Its middleware is still finishing. */
  #dropHandler(): void {
    const { handlerCall } = this.#host
    if (handlerCall.state === 'uncalled') return void this.fail(waitInMiddleware())
    if (handlerCall.state !== 'executing' || !this.stragglers.allowsDrop(() => this.poke())) return
    this.close()
    handlerCall.drop()
  }

  #answer(record: StepRecord): void {
    const { name, nth, failedRun, isCaught, overflowed } = record
    if (overflowed) return void this.fail(journalFull(this.#host.run.id))
    if (failedRun && !isCaught)
      this.#outstanding.get(name)?.onceAwaited(() => this.unsaved.addFailure({ type: 'failureCaught', name, nth }))
    this.#outstanding.answer(record)
    this.stragglers.noteActivity('answered')
    this.poke()
  }

  /** The handler may be racing a long step against a wait, and only a reply tells of the wait's end. */
  #lookLater(): void {
    if (this.#cancelLook || this.#outstanding.size <= this.#busy.size) return
    this.#cancelLook = this.#client.clock.after(LOOK_EVERY, async () => {
      await this.journal.refresh().catch(() => {})
      this.#cancelLook = undefined
      this.poke()
    })
  }
}
