import { hasCode } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Reply } from '../../events/contract/protocol.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { JobRuntime } from '../definition/job.ts'
import { type Ending, Execution } from './execution.ts'
import type { RunServices } from './run-context.ts'

/** The runs that one worker holds: it starts them, keeps their leases, and tells the Heart how they ended. */
export class Slots {
  /** Notified whenever a slot becomes free. */
  readonly freed: WakeSignal
  readonly #worker: string
  readonly #size: number
  readonly #jobs: Map<string, JobRuntime>
  readonly #services: RunServices
  readonly #held = new Map<string, Execution>()
  readonly #unsettled = new Set<Promise<void>>()
  /**
   * The runs that the Heart will fail for good if they lose one more lease.
   * Each may be what crashes the process, so each executes while no other run does.
   */
  readonly #toRunAlone = new Set<Execution>()
  #polled: Promise<void> | undefined

  constructor(worker: string, size: number, jobs: Map<string, JobRuntime>, services: RunServices) {
    this.#worker = worker
    this.#size = size
    this.#jobs = jobs
    this.#services = services
    this.freed = new WakeSignal(services.client.clock)
  }

  get free(): number {
    return this.#toRunAlone.size ? 0 : Math.min(this.#size - this.#held.size, MAX_BATCH)
  }

  /** Starts the runs of a lease, or hands them back. Each promise resolves once its run's outcome has been reported. */
  take({ lease, runs }: Reply<'work.lease'>, { start }: { start: boolean }): Promise<Execution>[] {
    const taken = runs.flatMap((run) => {
      const job = this.#jobs.get(run.job)
      if (!job) return []
      const execution = new Execution(run, lease, job, this.#services)
      this.#held.get(run.id)?.loseLease()
      this.#held.set(run.id, execution)
      return execution
    })
    const settled = taken.map((execution) => this.#follow(execution))
    for (const execution of taken) {
      if (!start) execution.handBack()
      else if (execution.run.caution === 'alone') this.#toRunAlone.add(execution)
      else if (execution.run.caution) void this.#confirmAndStart(execution)
      else execution.start()
    }
    this.#startNextAlone()
    return settled
  }

  /**
   * Renews every lease. Resolves to false if the Heart has no record of this worker, which must then declare itself
   * again.
   */
  async renew(): Promise<boolean> {
    const held = [...this.#held.values()]
    let known = true
    do known = await this.#renew(held.splice(0, MAX_BATCH), (execution) => execution.started)
    while (held.length)
    return known
  }

  handBack({ started }: { started: boolean }): void {
    for (const execution of this.#held.values()) if (started || !execution.started) execution.handBack()
  }

  /** Resolves once every attempt has finished or been aborted. */
  async ended(): Promise<void> {
    await Promise.all([...this.#held.values()].map(({ ended }) => ended))
  }

  /** Resolves once the Heart knows how every run ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#unsettled)
  }

  async #renew(
    executions: Execution[],
    starts: (execution: Execution) => boolean,
    untilAnswered = false,
  ): Promise<boolean> {
    const credentials = (started: boolean): Credentials[] =>
      executions.filter((one) => starts(one) === started).map((one) => one.credentials)
    const request = { worker: this.#worker, runs: credentials(true), waiting: credentials(false) }
    const { known, lost } = await this.#services.client.call('work.renew', request, { untilAnswered })
    for (const execution of executions) if (lost.includes(execution.run.id)) execution.loseLease()
    return known
  }

  /**
   * Tells the Heart that the run is starting, and then starts it. This is for a run that has lost a lease before.
   * The Heart fails a run that loses too many, but counts a further loss only if the run had been confirmed as
   * starting.
   */
  async #confirmAndStart(execution: Execution): Promise<void> {
    await this.#renew([execution], () => true, true).then(
      () => execution.start(),
      () => execution.handBack(),
    )
  }

  #startNextAlone(): void {
    const [next] = this.#toRunAlone
    if (!next || this.#held.size > this.#toRunAlone.size || next.run.caution !== 'alone') return
    next.run.caution = 'confirm'
    void this.#confirmAndStart(next)
  }

  #follow(execution: Execution): Promise<Execution> {
    const settled = execution.ended.then(async (ending) => {
      if (this.#held.get(execution.run.id) === execution) this.#held.delete(execution.run.id)
      this.#toRunAlone.delete(execution)
      this.#startNextAlone()
      this.freed.notify()
      await this.#afterPoll()
      await this.#settle(execution, ending)
      this.#unsettled.delete(settled)
    })
    this.#unsettled.add(settled)
    return settled.then(() => execution)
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

  async #settle({ run, credentials }: Execution, ending: Ending): Promise<void> {
    const { client, logger } = this.#services
    const about = { job: run.job, jobId: run.id, attempt: run.attempt }
    if (ending.outcome === 'lost') return logger.warn(about, 'A run lost its lease')
    try {
      const { state } = await client.call('work.settle', { run: credentials, ...ending }, { untilAnswered: true })
      if (ending.outcome !== 'failed') return
      if (state === 'pending') logger.warn({ ...about, error: ending.error }, 'A run failed, and will be tried again')
      else logger.error({ ...about, error: ending.error }, 'A run failed')
    } catch (err) {
      logger.warn(
        hasCode(err, 'LEASE_LOST') ? about : { ...about, err },
        "A run's end was not recorded, so it may execute again",
      )
    }
  }
}
