import { foundNoHeart } from '../../events/bus/bus.ts'
import type { Client } from '../../events/client/client.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { SECOND } from '../../events/contract/time.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { Execution } from './execution.ts'
import { LeaseTerm } from './lease-term.ts'

/** The most leases in one renewal, so that it fits a small `max_payload`, and its runs fit the Heart's memory. */
const LEASES_PER_RENEWAL = 100

/** Keeps one worker's leases: it renews them, and tells an execution when its lease is in doubt or lost. */
export class Leases {
  /** How many aborted handlers this worker has stopped waiting for. Renewals report it, for the status. */
  abandonedHandlers = 0
  readonly #client: Client
  readonly #worker: string
  readonly #length: number
  readonly #onForgotten: () => void
  readonly #terms = new Map<Execution, LeaseTerm>()
  /** What the loops of this class are sleeping on, so that `stop` can wake them. */
  readonly #sleepers = new Set<WakeSignal>()
  #serial = 0
  #isStopped = false

  /** `onForgotten` is called when the Heart has no record of the worker, which must then declare itself again. */
  constructor(client: Client, worker: string, length: number, onForgotten: () => void) {
    this.#client = client
    this.#worker = worker
    this.#length = length
    this.#onForgotten = onForgotten
  }

  /** Starts the term for a request that is about to be sent. */
  newTerm(): LeaseTerm {
    return new LeaseTerm(this.#client.clock, this.#length, ++this.#serial)
  }

  hold(execution: Execution, term: LeaseTerm): void {
    this.#terms.get(execution)?.remove(execution)
    this.#terms.set(execution, term)
    term.add(execution)
    execution.term = term
    if (term.isOver) execution.doubtLease()
  }

  release(execution: Execution): void {
    this.#terms.get(execution)?.remove(execution)
    this.#terms.delete(execution)
  }

  /** The share of a run's lease that may have passed since it was granted or last renewed. */
  shareUsed(execution: Execution): number {
    return this.#terms.get(execution)?.shareUsed ?? 1
  }

  /** Tells the Heart that these runs are starting, and resolves once it has answered. */
  confirm(executions: Execution[]): Promise<void> {
    return this.#renewUntilAnswered(
      () => executions.filter((execution) => this.#terms.has(execution)),
      () => true,
    )
  }

  /** Renews all leases every third of their length, until `stop`. */
  async keepRenewing(): Promise<void> {
    const { clock } = this.#client
    const due = new WakeSignal(clock)
    this.#sleepers.add(due)
    await due.wait(this.#length / 3)
    while (!this.#isStopped) {
      // The time that a renewal takes counts towards the wait, so a slow one is followed by the next at once.
      const cancel = clock.after(this.#length / 3, () => due.notify())
      await this.#renewUntilAnswered(
        () => [...this.#terms.keys()],
        (execution) => execution.started && !execution.hasEnded,
      )
      await due.wait(this.#length / 3)
      cancel()
    }
  }

  stop(): void {
    this.#isStopped = true
    for (const sleeper of this.#sleepers) sleeper.notify()
  }

  /**
   * Sends a renewal twenty times a lease, and at least once a second, until one is answered. The earlier ones stay open,
   * in case the Heart is only slow.
   */
  async #renewUntilAnswered(executions: () => Execution[], isActive: (one: Execution) => boolean): Promise<void> {
    const answered = new WakeSignal(this.#client.clock)
    this.#sleepers.add(answered)
    while (!this.#isStopped) {
      const left = executions()
      const renewals: Promise<void>[] = []
      do renewals.push(this.#renew(left.splice(0, LEASES_PER_RENEWAL), isActive))
      while (left.length)
      Promise.all(renewals).then(
        () => answered.notify(),
        () => {},
      )
      if (await answered.wait(Math.min(this.#length / 20, SECOND))) break
    }
    this.#sleepers.delete(answered)
  }

  async #renew(executions: Execution[], isActive: (one: Execution) => boolean): Promise<void> {
    const credentials = (started: boolean): Credentials[] =>
      executions.filter((one) => isActive(one) === started).map((one) => one.credentials)
    const request = {
      worker: this.#worker,
      runs: credentials(true),
      waiting: credentials(false),
      abandoned: this.abandonedHandlers || undefined,
    }
    const term = this.newTerm()
    try {
      const { known, lost } = await this.#client.callOnce('work.renew', request, this.#length)
      if (!known) this.#onForgotten()
      for (const execution of executions) {
        if (lost.includes(execution.run.id)) execution.loseLease()
        else this.#extend(execution, term)
      }
    } catch (error) {
      if (foundNoHeart(error)) for (const one of executions.filter(outlivesHeart)) this.#extend(one, term)
      throw error
    } finally {
      term.closeRequest()
    }
  }

  #extend(execution: Execution, term: LeaseTerm): void {
    const current = this.#terms.get(execution)
    if (current && current.serial < term.serial) this.hold(execution, term)
  }
}

/**
 * Whether a run goes on while the bus says that no Heart is there. No lease expires then, since a Heart that starts gives
 * each its whole length again. But a split NATS cluster says the same of a Heart on its other side, so a run that must
 * not overlap with others does not rely on it.
 */
function outlivesHeart({ started, run, job }: Execution): boolean {
  const { concurrency, per } = job.declaration
  return started && run.conversationId === undefined && (concurrency ?? per?.concurrency) === undefined
}
