import { z } from 'zod'
import type { Client } from '../../events/client/client.ts'
import { HeartError, hasCode, validate } from '../../events/contract/errors.ts'
import { messageNames } from '../../events/contract/journal.ts'
import { name as nameSchema } from '../../events/contract/values.ts'
import { childId } from '../../events/runtime/ids.ts'
import type { JobContext } from '../definition/context.ts'
import { durationOrInstant } from '../definition/duration-or-instant.ts'
import { jsonFormOf } from '../definition/inputs.ts'
import type { AnyJob } from '../definition/job.ts'
import type { MiddlewareStack } from '../definition/middleware.ts'
import type { CallOptions } from '../definition/request-options.ts'
import { endingFrom } from '../definition/run-error.ts'
import type { CallingRun } from '../publishing/current-run.ts'
import type { Child, Publisher } from '../publishing/publisher.ts'
import { insideStep } from './current-step.ts'
import type { WaitRequest } from './journal.ts'
import type { Asked } from './outstanding.ts'
import type { Replay } from './replay.ts'
import { described, stepErrorOf } from './step-errors.ts'
import type { Mark } from './unsaved.ts'

export interface StepServices {
  client: Client
  publisher: Publisher
  middleware: MiddlewareStack
}

const receiveOptions = z.strictObject({ timeout: z.unknown().optional() })

/** What `step`, `sleep`, `receive` and `call` do when the journal has no answer. `Replay` decides when that is. */
export class StepCalls {
  readonly #run: CallingRun
  readonly #replay: Replay
  readonly #services: StepServices

  constructor(run: CallingRun, replay: Replay, services: StepServices) {
    this.#run = run
    this.#replay = replay
    this.#services = services
  }

  step(context: JobContext, name: string, work: () => unknown): Promise<unknown> {
    return this.#checked(() => {
      validate(nameSchema, name, 'name of a step')
      if (typeof work !== 'function')
        throw new HeartError(
          'VALIDATION_FAILED',
          "A step takes a name and a function, as in `step('plan', () => plan())`.",
        )
      return this.#replay.ask('step', name, (asked, mark) => this.#execute(context, asked, mark, work))
    })
  }

  sleep(name: string, until: unknown): Promise<unknown> {
    return this.#checked(() => {
      validate(nameSchema, name, "name of a sleep, as in `sleep('cool off', '1h')`")
      const end = durationOrInstant(until, 'sleep')
      return this.#replay.ask('sleep', name, ({ nth }, mark) => this.#begin(mark, { kind: 'sleep', name, nth, ...end }))
    })
  }

  receive(given: string | readonly string[], options: unknown = {}): Promise<unknown> {
    return this.#checked(() => {
      const names = [
        ...new Set(validate(messageNames, typeof given === 'string' ? [given] : given, 'names to receive')),
      ]
      const { timeout } = validate(receiveOptions, options, 'options of receive')
      const end = timeout === undefined ? undefined : durationOrInstant(timeout, 'The timeout of receive')
      const name = names.toSorted().join(' | ')
      return this.#replay.ask('message', name, ({ nth }, mark) =>
        this.#begin(mark, { kind: 'message', name, nth, names, ...end }),
      )
    })
  }

  call(name: string, job: AnyJob | string, input: unknown, options: CallOptions | undefined): Promise<unknown> {
    return this.#checked(() => {
      validate(nameSchema, name, "name of a call, as in `call('research', job, input)`")
      return this.#replay.ask('child', name, (asked, mark) =>
        this.#noteIfFails(asked, () =>
          this.#enqueueChild(asked, mark, this.#services.publisher.childFor(this.#run, job, input, options)),
        ),
      )
    })
  }

  /** An invalid argument would be invalid in every attempt. */
  #checked(ask: () => Promise<unknown>): Promise<unknown> {
    try {
      return ask()
    } catch (error) {
      const refusal = Promise.reject(this.#replay.fail(error as Error))
      refusal.catch(() => {})
      return refusal
    }
  }

  async #execute(context: JobContext, asked: Asked, mark: Mark, work: () => unknown): Promise<void> {
    const { client, middleware } = this.#services
    const { name, nth } = asked
    const startedAt = client.clock.now()
    const step = { name, nth, owner: this.#replay, hasReturned: false }
    const returned = await this.#noteIfFails(asked, () =>
      insideStep(step, () => middleware.aroundStep(context, name, async () => work())).finally(() => {
        step.hasReturned = true
      }),
    )
    const endedAt = client.clock.now()
    const result = this.#jsonFormOf(asked, returned)
    await this.#replay.save(mark, { type: 'stepEnded', kind: 'step', name, nth, startedAt, endedAt, result })
  }

  #jsonFormOf(asked: Asked, returned: unknown): unknown {
    try {
      return jsonFormOf(returned, () => `result of ${described(asked)}`)
    } catch (error) {
      throw this.#replay.fail(error as Error)
    }
  }

  /** Keeps a failure, in case the handler goes on. `RetryAfter` is none: the step is to run again later. */
  async #noteIfFails<Result>(asked: Asked, work: () => Promise<Result>): Promise<Result> {
    const { kind, name, nth } = asked
    const { clock } = this.#services.client
    const startedAt = clock.now()
    try {
      return await work()
    } catch (thrown) {
      const failure = { name, nth, startedAt, endedAt: clock.now(), error: stepErrorOf(thrown) }
      if (endingFrom(thrown).outcome === 'failed')
        this.#replay.noteFailure(asked, { type: 'stepEnded', kind: kind === 'child' ? kind : 'step', ...failure })
      throw thrown
    }
  }

  async #enqueueChild({ name, nth }: Asked, mark: Mark, child: Child): Promise<void> {
    const { publisher, middleware } = this.#services
    const id = childId(this.#run.run.id, `call ${name}`, nth)
    this.#run.children.push(id)
    await Promise.all([
      this.#replay.save(mark),
      middleware.aroundRequest({ operation: 'call', job: child.job, id }, (headers) =>
        publisher.declaringIfUnknown(child.job, () =>
          this.#replay.journal.beginWait({ kind: 'child', name, nth, child: { ...child, id, headers } }),
        ),
      ),
    ])
  }

  async #begin(mark: Mark, request: WaitRequest): Promise<void> {
    try {
      await Promise.all([this.#replay.save(mark), this.#replay.journal.beginWait(request)])
    } catch (error) {
      throw hasCode(error, 'LIMIT_EXCEEDED', 'VALIDATION_FAILED') ? this.#replay.fail(error) : error
    }
  }
}
