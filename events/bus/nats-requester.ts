import {
  InvalidArgumentError,
  type Msg,
  type NatsConnection,
  NoRespondersError,
  PermissionViolationError,
} from '@nats-io/transport-node'
import { HeartError, messageOf } from '../contract/errors.ts'
import { MINUTE } from '../contract/time.ts'

/** The reply header that holds a Heart's id. A request to `<subject>.<id>` reaches that Heart alone. */
export const RESPONDER_HEADER = 'Heart-Id'

/** How long requests stick to one Heart. After that any Heart may answer, so that new Hearts get their share. */
const KEEP_FOR = MINUTE
const REFUSAL = Buffer.from('{"ok":false')

/**
 * Sends requests to the Heart that last answered, and to any Heart when that one fails.
 * NATS keeps routing to a frozen or cut-off Heart for minutes. If NATS chose the Heart for every request, a share of
 * all requests would time out during that time.
 */
export class NatsRequester {
  #chosen: { id: string; until: number } | undefined
  #mayChoose = true

  async request(connection: NatsConnection, subject: string, body: Uint8Array, timeout: number): Promise<Msg> {
    const chosen = this.#chosen && this.#chosen.until > performance.now() ? this.#chosen : undefined
    try {
      const reply = await connection.request(chosen ? `${subject}.${chosen.id}` : subject, body, { timeout })
      const id = reply.headers?.get(RESPONDER_HEADER)
      if (REFUSAL.equals(reply.data.subarray(0, REFUSAL.length))) this.#chosen = undefined
      else if (id && /^\w+$/.test(id) && this.#mayChoose) this.#chosen = { id, until: performance.now() + KEEP_FOR }
      return reply
    } catch (error) {
      const cause = (error instanceof Error && error.cause) || error
      if (chosen === this.#chosen) this.#chosen = undefined
      if (chosen && cause instanceof NoRespondersError) return this.request(connection, subject, body, timeout)
      if (!chosen || !(cause instanceof PermissionViolationError)) throw explain(cause)
      // This client's NATS permissions list exact subjects, so they forbid `<subject>.<id>`, which addresses one Heart.
      // From now on, send to the plain subject and let any Heart answer.
      const reply = await this.request(connection, subject, body, timeout)
      this.#mayChoose = false
      this.#chosen = undefined
      return reply
    }
  }
}

function explain(cause: unknown): HeartError {
  if (cause instanceof PermissionViolationError) {
    return new HeartError('FORBIDDEN', `NATS refused: ${cause.message}. Use credentials that have this right.`)
  }
  if (cause instanceof InvalidArgumentError) {
    return new HeartError('LIMIT_EXCEEDED', `NATS refused: ${cause.message}. Send less, or raise its max_payload.`)
  }
  return new HeartError('HEART_UNAVAILABLE', messageOf(cause), { cause })
}
