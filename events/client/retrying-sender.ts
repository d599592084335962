import type { Bus } from '../bus/bus.ts'
import { HeartError, hasCode } from '../contract/errors.ts'
import { SUBJECT_PREFIX } from '../contract/protocol.ts'
import { SECOND } from '../contract/time.ts'
import { type Clock, sleep } from '../runtime/clock.ts'
import { idMaker } from '../runtime/ids.ts'
import type { PendingRequest, ReplyEnvelope } from './pending-request.ts'

/** Sends one message to a Heart, and retries it while no Heart answers or the store is failing. */
export class RetryingSender {
  /** Why the latest attempt got no answer. */
  lastFailure: HeartError | undefined
  readonly bus: Bus
  readonly clock: Clock
  readonly newId: () => string
  readonly #attemptTimeout: number
  readonly #signal: AbortSignal

  constructor(bus: Bus, clock: Clock, requestTimeout: number, signal: AbortSignal) {
    this.bus = bus
    this.clock = clock
    this.newId = idMaker(clock)
    this.#attemptTimeout = Math.min(SECOND, Math.ceil(requestTimeout / 4))
    this.#signal = signal
  }

  async sendOnce(verb: string, body: string, timeout: number): Promise<ReplyEnvelope & { ok: true }> {
    const reply = readEnvelope(await this.bus.request(SUBJECT_PREFIX + verb, body, timeout))
    if (!reply.ok) throw new HeartError(reply.error.code, reply.error.message)
    this.lastFailure = undefined
    return reply
  }

  sendAlone(call: PendingRequest): void {
    this.sendWithRetries(call.verb, call.asMessage(this.newId()), () => !call.done).then(
      (reply) => reply && call.answer(reply),
      (error: unknown) => call.fail(error),
    )
  }

  /** Sends the same bytes until a Heart answers. Resolves to `undefined` if `wanted` returns false before that. */
  async sendWithRetries(
    verb: string,
    body: string,
    wanted: () => boolean,
  ): Promise<(ReplyEnvelope & { ok: true }) | undefined> {
    for (let attempt = 0; wanted() && !this.#signal.aborted; attempt++) {
      try {
        return await this.sendOnce(verb, body, this.#attemptTimeout * Math.min(attempt + 1, 3))
      } catch (error) {
        if (!hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')) throw error
        this.lastFailure = error
        await sleep(this.clock, Math.min(10 * 2 ** attempt, 250) * (0.5 + this.clock.random()), this.#signal)
      }
    }
    return undefined
  }
}

function readEnvelope(text: string): ReplyEnvelope {
  try {
    const reply: ReplyEnvelope = JSON.parse(text)
    if (reply.ok || reply.error.code) return reply
  } catch {}
  throw new HeartError('HEART_UNAVAILABLE', 'the reply was not from a Heart')
}
