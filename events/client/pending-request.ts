import type { z } from 'zod'
import { type Failure, HeartError } from '../contract/errors.ts'
import { tolerant } from '../contract/tolerant.ts'

/** Adds a field to the text of a JSON object. `value` is not escaped, so it must be safe inside a JSON string. */
function withField(name: string, value: string, object: string): string {
  return `{"${name}":"${value}"${object.length > 2 ? ',' : ''}${object.slice(1)}`
}

/** One request, from the moment it is made until it is answered or times out. */
export class PendingRequest<Result = unknown> {
  readonly verb: string
  /** What the request concerns, usually a heartbeat's id. Requests with the same key are applied in order. */
  readonly key: string | undefined
  readonly reply: Promise<Result>
  done = false
  readonly #fields: string
  readonly #schema: z.ZodType
  readonly #onDone: () => void
  #resolve = (_result: unknown): void => {}
  #reject = (_error: unknown): void => {}

  constructor(verb: string, key: string | undefined, request: unknown, replySchema: z.ZodType, onDone: () => void) {
    this.verb = verb
    this.key = key
    this.#fields = JSON.stringify(request)
    this.#schema = tolerant(replySchema)
    this.#onDone = onDone
    this.reply = new Promise((resolve, reject) => {
      this.#resolve = (result) => resolve(result as Result)
      this.#reject = reject
    })
  }

  /** The request's JSON as an item of a batch. */
  asItem(): string {
    return withField('verb', this.verb.slice(this.verb.indexOf('.') + 1), this.#fields)
  }

  /** The request's JSON as a message of its own. */
  asMessage(requestId: string): string {
    return withField('requestId', requestId, this.#fields)
  }

  answer(envelope: ReplyEnvelope): void {
    const read = envelope.ok ? this.#schema.safeParse(envelope) : undefined
    if (!envelope.ok) this.fail(new HeartError(envelope.error.code, envelope.error.message))
    else if (!read?.success) this.fail(new HeartError('HEART_UNAVAILABLE', `The reply to ${this.verb} cannot be read.`))
    else if (this.#finish()) this.#resolve(read.data)
  }

  fail(error: unknown): void {
    if (this.#finish()) this.#reject(error)
  }

  #finish(): boolean {
    if (this.done) return false
    this.done = true
    this.#onDone()
    return true
  }
}

/**
 * The outer form of every reply. `alone` tells the sender to resend one request of a batch as its own message, because
 * that request has to wait for `admit`.
 */
export type ReplyEnvelope = { ok: true; replies?: ReplyEnvelope[] } | { ok: false; error: Failure; alone?: true }
