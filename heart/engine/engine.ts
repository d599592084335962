import type { Bus } from '../../events/bus/bus.ts'
import type { HeartError } from '../../events/contract/errors.ts'
import type { Checked } from '../../events/contract/protocol.ts'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import type { Clock } from '../../events/runtime/clock.ts'
import { idMaker } from '../../events/runtime/ids.ts'
import { Admission } from '../access/admit-hook.ts'
import type { Settings } from '../records/settings.ts'
import type { Granted } from '../runs/lease-grant.ts'
import { LeasedRuns } from '../transaction/leased-run-cache.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { Pace } from './burst-pacing.ts'
import { Committer, LOOK_EVERY, type Task } from './committer.ts'
import { Timers } from './due-work.ts'
import { Presence } from './presence.ts'
import { Backlog, type Queued } from './request-queue.ts'
import { Polls } from './waiting-workers.ts'

/** Node reads up to 2 MB of a socket at a go, and NATS holds up to 64 MB for a client. */
const MOST_READS_PER_TURN = 32
/** Room in a message for what a reply holds besides its records. */
const ENVELOPE_BYTES = 2048
/** After a conflict there are no side turns for so long, since work that makes two turns wait for each other recurs. */
const ONE_AT_A_TIME_FOR = MINUTE
const RETRY_STORE_AFTER = 250
const WARN_EVERY = 10 * SECOND

export type Work<Result> = Omit<Task<Result>, 'done' | 'fail'> & Omit<Queued, keyof Task>

/**
 * Takes one turn after another. A turn is one commit: the requests that have gathered, what is due, and leases.
 * While one waits for a database server, a side turn takes the batches that come meanwhile.
 */
export class Engine {
  readonly admission: Admission
  readonly #clock: Clock
  readonly #settings: Settings
  readonly #committer: Committer
  readonly #presence: Presence
  readonly #timers: Timers
  readonly #polls: Polls
  readonly #pace = new Pace()
  readonly #backlog = new Backlog()
  #turning: Promise<void> | undefined
  #sideTurning: Promise<void> | undefined
  #waitsForStore = false
  /** Whether time moves it. If not, it only answers requests, and `catchUp`. */
  #ticking = false
  #tidies = true
  #lookDue = false
  #flooded = false
  /** More is due, and waits a moment for a worker to ask for it. */
  #pacing = false
  #wakeAt = Number.POSITIVE_INFINITY
  #cancelAlarm = (): void => {}
  #failure: { error: HeartError; warnedAt: number } | undefined

  constructor(settings: Settings, bus: Bus, clock: Clock) {
    const newId = idMaker(clock)
    const replyRoom = (): number => bus.maxPayload - ENVELOPE_BYTES
    this.#clock = clock
    this.#settings = settings
    this.#committer = new Committer(clock, { settings, leased: new LeasedRuns(), newId, replyRoom })
    this.publishOn(bus)
    this.#presence = new Presence(newId(), clock.now())
    this.#polls = new Polls(clock)
    this.admission = new Admission(settings.admit, clock)
    const parts = { bus, settings, admission: this.admission, presence: this.#presence }
    this.#timers = new Timers(
      { ...parts, wake: () => this.#kick(), failed: (error) => this.#failed(error) },
      clock.now(),
    )
  }

  /** Why the latest turn did not commit, if it did not. */
  get failure(): HeartError | undefined {
    return this.#failure?.error
  }

  get hasDueWork(): boolean {
    return this.#wakeAt <= this.#clock.now()
  }

  publishOn(bus: Bus): void {
    this.#committer.buses.push(bus)
  }

  read<Result>(query: (turn: Turn) => Step<Result>): Promise<Result> {
    return this.#committer.read(query)
  }

  /** Resolves once the work is on disk. */
  submit<Result>(work: Work<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const fail = (error: HeartError): void => {
        this.#failed(error)
        reject(error)
      }
      this.#backlog.add({ ...work, done: (result) => resolve(result as Result), fail })
      this.#kick()
      this.#kickSide()
    })
  }

  poll(request: Checked<'work.lease'>): Promise<Granted> {
    const granted = this.#polls.add(request)
    this.#kick()
    return granted
  }

  /** Puts the next turn off until the flood has been read and refused, since workers' messages wait behind it. */
  noteFlood(): void {
    this.#flooded = true
  }

  startTicking(): void {
    this.#ticking = true
    this.wake()
  }

  /** Has it look at the store now, as another Heart may have written. */
  wake(): void {
    if (!this.#ticking) return
    this.#lookDue = true
    this.#kick()
  }

  /** Does all that is due now, for a Heart that does not tick. Pruning and the counts of its activity can be put off. */
  async catchUp({ tidies } = { tidies: true }): Promise<void> {
    this.#tidies = tidies
    do {
      this.#lookDue = true
      this.#kick()
      await this.#idle()
      await this.#timers.asked()
      await this.#idle()
      if (this.#failure) throw this.#failure.error
    } while (this.hasDueWork)
  }

  async stop(): Promise<void> {
    const wasTicking = this.#ticking
    this.#ticking = false
    this.#cancelAlarm()
    this.#polls.endAll()
    await this.#idle()
    await this.#timers.asked()
    if (wasTicking) await this.submit({ run: (turn) => this.#presence.leave(turn) }).catch(() => {})
    await this.#idle()
  }

  async #idle(): Promise<void> {
    while (this.#turning || this.#sideTurning) await (this.#turning ?? this.#sideTurning)
  }

  #kick(): void {
    this.#turning ??= this.#readInput()
      .then(() => this.#turn())
      .finally(() => {
        this.#turning = undefined
        if (this.#backlog.first || this.#lookDue || this.#polls.hasFresh || this.#timers.hasVerdicts) this.#kick()
      })
  }

  #kickSide(): void {
    if (this.#sideTurning || !this.#waitsForStore || !this.#backlog.first?.independent) return
    if (Math.abs(this.#clock.now() - this.#committer.conflictAt) < ONE_AT_A_TIME_FOR) return
    this.#sideTurning = this.#sideTurn().finally(() => {
      this.#sideTurning = undefined
      this.#kickSide()
    })
  }

  /** What it wrote, or kept the other turn from seeing, is left to the next look. */
  async #sideTurn(): Promise<void> {
    const tasks = this.#backlog.take(({ independent }) => independent)
    await this.#commit(tasks, ({ ledger, readyAt }) => {
      if (Math.min(readyAt, ledger.soonestLocked()) < this.#clock.now() + LOOK_EVERY) this.wake()
    })
    if (this.#failure) this.wake()
  }

  async #readInput(): Promise<void> {
    for (let reads = 0; reads < MOST_READS_PER_TURN; reads++) {
      this.#flooded = false
      await new Promise<void>((resolve) => this.#clock.soon(resolve))
      if (!this.#flooded) return
    }
  }

  async #turn(): Promise<void> {
    const looks = this.#lookDue || (this.#ticking && (this.hasDueWork || (this.#pacing && this.#polls.hasFresh)))
    this.#lookDue = false
    if (looks) this.#cancelAlarm()
    const tasks: Task[] = [
      ...this.#backlog.take(),
      ...this.#timers.admittedTasks(),
      ...(looks ? this.#timers.dueTasks(this.#pace.fires(this.#polls.wanted), { tidies: this.#tidies }) : []),
      ...this.#polls.tasks(looks),
    ]
    let wakeAt = looks ? this.#clock.now() + LOOK_EVERY : this.#wakeAt
    if (tasks.length) {
      this.#waitsForStore = true
      await this.#commit(tasks, (turn) => {
        if (looks) this.#pace.note(turn)
        wakeAt = Math.min(wakeAt, turn.wakeAt)
      })
      this.#waitsForStore = false
    }
    if (looks) this.#pacing = this.#ticking && wakeAt <= this.#clock.now() && this.#pace.patience > 0
    if (looks && this.#pacing) wakeAt = this.#clock.now() + this.#pace.patience
    // What could not be committed is still due, and is not tried again at once.
    if (this.#failure && looks) wakeAt = this.#clock.now() + RETRY_STORE_AFTER
    if (looks || wakeAt < this.#wakeAt) this.#setAlarm(wakeAt)
  }

  #commit(tasks: Task[], committed: (turn: Turn) => void): Promise<void> {
    const failure = this.#failure?.error
    return this.#committer.commit(tasks, (turn) => {
      this.#presence.count(turn)
      committed(turn)
      if (failure && failure === this.#failure?.error) this.#recovered()
    })
  }

  /** Never more than a second, so that a suspended machine, a stepped clock and other Hearts' writes are noticed. */
  #setAlarm(wakeAt: number): void {
    this.#wakeAt = wakeAt
    this.#cancelAlarm()
    const delay = Math.min(wakeAt - this.#clock.now(), LOOK_EVERY)
    if (delay <= 0) this.wake()
    else if (this.#ticking) this.#cancelAlarm = this.#clock.after(delay, () => this.wake())
  }

  #failed(error: HeartError): void {
    const now = this.#clock.now()
    const warnedAt = this.#failure?.warnedAt ?? Number.NEGATIVE_INFINITY
    const warns = Math.abs(now - warnedAt) >= WARN_EVERY
    if (warns)
      this.#settings.logger.error({ err: error }, 'The store failed; nothing is lost, and the Heart keeps trying')
    this.#failure = { error, warnedAt: warns ? now : warnedAt }
  }

  #recovered(): void {
    this.#failure = undefined
    this.#settings.logger.info('The store works again')
  }
}
