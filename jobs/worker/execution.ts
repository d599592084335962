import { HeartError, hasCode, messageOf, PermanentError, quote, shorten } from '../../events/contract/errors.ts'
import type { Request } from '../../events/contract/protocol.ts'
import type { LeasedRun, RunError } from '../../events/contract/records.ts'
import type { Credentials } from '../../events/contract/requests.ts'
import { json, narrowScope, type Scope } from '../../events/contract/values.ts'
import { childId, digest } from '../../events/runtime/ids.ts'
import { readInput } from '../definition/inputs.ts'
import type { JobRuntime } from '../definition/job.ts'
import { type CallingRun, insideRun } from '../publishing/current-run.ts'
import type { Publisher } from '../publishing/publisher.ts'
import { RunContext, type RunServices } from './run-context.ts'

/** How an attempt ended, in the form of a `settle` request. An attempt that lost its lease is not reported. */
export type Ending = Omit<Request<'work.settle'>, 'run'> | { outcome: 'lost' }

function errorOf(thrown: unknown): RunError {
  const stack = thrown instanceof Error && typeof thrown.stack === 'string' ? shorten(thrown.stack, 4000) : undefined
  return {
    message: shorten(messageOf(thrown), 2000),
    code: thrown instanceof HeartError ? thrown.code : undefined,
    stack,
  }
}

/** One attempt at a run, in this process. */
export class Execution implements CallingRun {
  readonly run: LeasedRun
  readonly job: JobRuntime
  readonly credentials: Credentials
  readonly publisher: Publisher
  /** Resolves when the handler has finished, or when the attempt is aborted, whichever comes first. */
  readonly ended: Promise<Ending>
  readonly children: string[] = []
  /** The run's stored scope, plus the keys that the job's `scope` function derives from the input. */
  scope: Scope
  started = false
  readonly #services: RunServices
  #resolve = (_ending: Ending): void => {}
  #ending: Ending | undefined
  #cancelTimeout: (() => void) | undefined
  #controller: AbortController | undefined
  #abortReason: Error | undefined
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
    if (this.#abortReason) this.#controller.abort(this.#abortReason)
    return this.#controller.signal
  }

  start(): void {
    if (this.#ending) return
    this.started = true
    let input: unknown
    try {
      const read = readInput(this.job, this.run.input)
      input = read.input
      this.scope = Object.freeze(narrowScope(this.run.scope, read.claim))
    } catch (error) {
      this.#end({ outcome: 'failed', error: errorOf(error), permanent: true })
      return
    }
    this.#cancelTimeout = this.#services.client.clock.after(this.job.timeout, () => {
      const reason = new DOMException(
        `The run timed out after ${this.job.timeout} ms. Raise the job's \`timeout\` if it needs longer.`,
        'TimeoutError',
      )
      this.#abort(reason, { outcome: 'failed', error: { message: reason.message } })
    })
    void this.#handle(new RunContext(this, input, this.#services))
  }

  loseLease(): void {
    this.#abort(new HeartError('LEASE_LOST', 'The lease on this run was lost, and another worker may have it.'), {
      outcome: 'lost',
    })
  }

  handBack(): void {
    this.#abort(new DOMException('The dispatcher is stopping, and hands this run back.', 'AbortError'), {
      outcome: 'handed-back',
    })
  }

  requireUnaborted(): void {
    if (!this.#abortReason) return
    throw new HeartError('LEASE_LOST', `Run ${quote(this.run.id)} can write nothing more. ${this.#abortReason.message}`)
  }

  /**
   * Calls `send` with the run's credentials, or throws if the attempt has timed out or been handed back.
   * After a lost lease the request is still sent, so that the Heart refuses it and records that in its log.
   */
  async sendWithLease<Result>(send: (credentials: Credentials) => Promise<Result>): Promise<Result> {
    if (this.#ending?.outcome !== 'lost') this.requireUnaborted()
    const reply = send(this.credentials)
    this.#requestsUnderWay ??= new Set()
    this.#requestsUnderWay.add(reply)
    try {
      return await reply
    } catch (error) {
      if (hasCode(error, 'LEASE_LOST')) this.loseLease()
      throw error
    } finally {
      this.#requestsUnderWay.delete(reply)
    }
  }

  nextChildId(job: string, input: unknown): string {
    const request = digest(job, json.safeParse(input).data)
    this.#enqueued ??= new Map()
    const nth = (this.#enqueued.get(request) ?? 0) + 1
    this.#enqueued.set(request, nth)
    return childId(this.run.id, request, nth)
  }

  async #handle(context: RunContext): Promise<void> {
    let ending: Ending = { outcome: 'completed' }
    try {
      await insideRun(this, () => this.job.run(context))
    } catch (error) {
      const permanent = error instanceof PermanentError || hasCode(error, 'BUDGET_EXHAUSTED')
      ending = { outcome: 'failed', error: errorOf(error), permanent }
    }
    // Wait for requests that the handler did not await. They would be refused if the run were settled first.
    while (this.#requestsUnderWay?.size) await Promise.allSettled(this.#requestsUnderWay)
    this.#end(ending)
  }

  #abort(reason: Error, ending: Ending): void {
    if (this.#ending) return
    this.#abortReason = reason
    this.#end(ending)
    insideRun(this, () => this.#controller?.abort(reason))
  }

  #end(ending: Ending): void {
    this.#ending ??= ending
    this.#cancelTimeout?.()
    this.#resolve(this.#ending)
  }
}
