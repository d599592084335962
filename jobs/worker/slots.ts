import { hasCode } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Reply } from '../../events/contract/protocol.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { JobRuntime } from '../definition/job.ts'
import { type Ending, Execution } from './execution.ts'
import type { LeaseTerm } from './lease-term.ts'
import type { Leases } from './leases.ts'
import type { RunServices } from './run-context.ts'

export interface SlotSettings {
  concurrency: number
  /** How long an aborted handler keeps its slot, and its run's limit and conversation, if it does not return. */
  handlerGrace: number
}

/** The runs that one worker holds: it starts them, and tells the Heart how they ended. */
export class Slots {
  /** Notified whenever a slot becomes free. */
  readonly freed: WakeSignal
  readonly #settings: SlotSettings
  readonly #jobs: Map<string, JobRuntime>
  readonly #leases: Leases
  readonly #services: RunServices
  /** The executions that take up a slot. An aborted one does so until its handler returns, or is given up on. */
  readonly #occupants = new Set<Execution>()
  /** By run id: the latest execution whose end the Heart has yet to hear of. */
  readonly #unreported = new Map<string, { execution: Execution; reported: Promise<unknown> }>()
  /** The reports that will tell the Heart when aborted handlers have returned. */
  readonly #finalReports = new Set<Promise<unknown>>()
  /**
   * The runs that the Heart will fail for good if they lose one more lease.
   * Each may be what crashes the process, so each executes while no other run does.
   */
  readonly #toRunAlone = new Set<Execution>()
  #polled: Promise<void> | undefined

  constructor(settings: SlotSettings, jobs: Map<string, JobRuntime>, leases: Leases, services: RunServices) {
    this.#settings = settings
    this.#jobs = jobs
    this.#leases = leases
    this.#services = services
    this.freed = new WakeSignal(services.client.clock)
  }

  get free(): number {
    return this.#toRunAlone.size ? 0 : Math.min(this.#settings.concurrency - this.#occupants.size, MAX_BATCH)
  }

  /** Starts the runs of a lease, or hands them back. Each promise resolves once its run's outcome has been reported. */
  take({ lease, runs }: Reply<'work.lease'>, term: LeaseTerm, { start }: { start: boolean }): Promise<Execution>[] {
    const reports: Promise<Execution>[] = []
    const ready: Execution[] = []
    const suspects: Execution[] = []
    const earlierReports: unknown[] = []
    for (const run of runs) {
      const job = this.#jobs.get(run.job)
      if (!job) continue
      const execution = new Execution(run, lease, job, this.#services)
      if (!start) {
        void this.#report(execution, { outcome: 'handed-back' })
        continue
      }
      // The run is here already, under a lease that expired. If it is still executing, its next renewal takes the run
      // back. If it has ended, the Heart hears that first, and may then not need another execution.
      const earlier = this.#unreported.get(run.id)
      if (earlier && !earlier.execution.hasEnded) continue
      if (earlier) {
        this.#leases.release(earlier.execution)
        earlierReports.push(earlier.reported)
      }
      this.#occupants.add(execution)
      this.#leases.hold(execution, term)
      const reported = this.#follow(execution)
      this.#unreported.set(run.id, { execution, reported })
      reports.push(reported)
      if (run.caution === 'alone') this.#toRunAlone.add(execution)
      else (run.caution ? suspects : ready).push(execution)
    }
    this.#start(ready)
    if (suspects.length) void Promise.all(earlierReports).then(() => this.#confirmAndStart(suspects))
    this.#startNextAlone()
    return reports
  }

  handBack({ started }: { started: boolean }): void {
    for (const execution of this.#occupants) if (started || !execution.started) execution.handBack()
  }

  /** Resolves once every attempt has finished or been aborted. */
  async ended(): Promise<void> {
    await Promise.all([...this.#occupants].map(({ ended }) => ended))
  }

  /** Resolves once the Heart knows how every attempt ended. */
  async reported(): Promise<void> {
    await Promise.all([...this.#unreported.values()].map(({ reported }) => reported))
  }

  /** Resolves once the Heart holds no limit or conversation for an aborted handler of this worker. */
  async released(): Promise<void> {
    await Promise.all(this.#finalReports)
  }

  /** Stops waiting for the aborted handlers that are still executing. */
  giveUp(): void {
    for (const execution of this.#occupants) execution.giveUp()
  }

  /** Each lease is checked just before its run starts, because the handler before it may have blocked for long. */
  #start(executions: Execution[]): void {
    const stale: Execution[] = []
    for (const execution of executions) {
      if (this.#leases.isStale(execution)) stale.push(execution)
      else execution.start()
    }
    if (stale.length) void this.#confirmAndStart(stale)
  }

  /**
   * Tells the Heart that runs are starting, and then starts those that this worker still holds. The Heart fails a run
   * that loses too many leases, but after the first it counts only those under which the run was confirmed.
   */
  async #confirmAndStart(executions: Execution[]): Promise<void> {
    await this.#leases.confirm(executions)
    this.#start(executions)
  }

  #startNextAlone(): void {
    const [next] = this.#toRunAlone
    if (!next || this.#occupants.size > this.#toRunAlone.size || next.run.caution !== 'alone') return
    next.run.caution = 'confirm'
    void this.#confirmAndStart([next])
  }

  async #follow(execution: Execution): Promise<Execution> {
    const ending = await execution.ended
    // The lease is renewed until the Heart has the result, so that a slow report does not make the run execute again.
    if (ending.outcome === 'lost' || ending.outcome === 'handed-back') this.#leases.release(execution)
    const vacated = execution.isExecuting ? this.#awaitAbortedHandler(execution) : this.#vacate(execution)
    await this.#afterPoll()
    const stillExecuting = (execution.isExecuting && this.#settings.handlerGrace > 0) || undefined
    if ((await this.#report(execution, { ...ending, stillExecuting })) === 'running') {
      // The Heart keeps the run's limit and conversation for one more lease, unless it hears that the handler returned.
      const final = Promise.resolve(vacated).then(() =>
        execution.isExecuting ? undefined : this.#report(execution, ending),
      )
      this.#finalReports.add(final)
      void final.then(() => this.#finalReports.delete(final))
    }
    this.#leases.release(execution)
    if (this.#unreported.get(execution.run.id)?.execution === execution) this.#unreported.delete(execution.run.id)
    return execution
  }

  async #awaitAbortedHandler(execution: Execution): Promise<void> {
    await execution.waitForHandler(this.#settings.handlerGrace)
    if (execution.isExecuting) {
      this.#services.logger.error(
        { ...execution.logFields, abandoned: ++this.#leases.abandonedHandlers },
        'Gave up on a handler that ignores its `signal`; it may still be executing, outside every limit',
      )
    }
    this.#vacate(execution)
  }

  #vacate(execution: Execution): void {
    this.#occupants.delete(execution)
    this.#toRunAlone.delete(execution)
    this.#startNextAlone()
    this.freed.notify()
  }

  /**
   * Resolves after the worker has sent its poll for the slots that were just freed. Outcomes are reported only after
   * that, so that the next runs can already execute while the Heart records them.
   */
  #afterPoll(): Promise<void> {
    const { clock } = this.#services.client
    this.#polled ??= new Promise<void>((resolve) => clock.soon(() => clock.soon(resolve))).then(() => {
      this.#polled = undefined
    })
    return this.#polled
  }

  /** Tells the Heart how an attempt ended. Resolves to the run's new state, if the Heart accepted the report. */
  async #report(execution: Execution, ending: Ending): Promise<string | undefined> {
    const { client, logger } = this.#services
    if (ending.outcome === 'lost') return undefined
    try {
      const request = { ...ending, outcome: ending.outcome, run: execution.credentials }
      const { state } = await client.call('work.settle', request, { untilAnswered: true })
      if (ending.outcome !== 'failed' || state === 'running') return state
      const fields = { ...execution.logFields, error: ending.error }
      if (state === 'pending') logger.warn(fields, 'A run failed, and will be tried again')
      else logger.error(fields, 'A run failed')
      return state
    } catch (err) {
      const isLost = hasCode(err, 'LEASE_LOST')
      // The Heart has itself taken back a run that is handed back too late, or whose aborted handler returned late.
      if (isLost && execution.isAbortedOrUnstarted) return undefined
      const fields = isLost ? execution.logFields : { ...execution.logFields, err }
      logger.warn(fields, "A run's end was not recorded, so it may execute again")
      return undefined
    }
  }
}
