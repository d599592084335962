import { HeartError } from '../contract/errors.ts'
import type { Role } from '../contract/protocol.ts'
import type { PendingRequest } from './pending-request.ts'
import type { RetryingSender } from './retrying-sender.ts'

const BATCH_SIZE = 500
const CONNECTION_POLL = 20
/** The bytes of a batch that are reserved for everything but its requests. */
const ENVELOPE_BYTES = 512

/**
 * Sends requests in order, one batch at a time. Requests made while a batch awaits its reply go into the next batch.
 *
 * Each batch carries the lane's id and a rising `sequence`. The Heart stores the lane's latest sequence and the reply
 * that it gave. A duplicate batch gets that reply again, and an older batch is refused, so a delayed batch can never
 * undo a newer one.
 */
export class Lane {
  /** Whether a batch is waiting for its answer. */
  isAwaitingReply = false
  readonly #sender: RetryingSender
  readonly #role: Role
  readonly #id: string
  #queue: PendingRequest[] = []
  /** The keys of the requests whose outcome is unknown: their batch was sent, and no batch has been answered since. */
  readonly #inDoubt = new Set<string>()
  #sequence = 0
  #sending = false

  constructor(sender: RetryingSender, role: Role) {
    this.#sender = sender
    this.#role = role
    this.#id = sender.newId()
  }

  /** How many requests have gathered for the next batch. */
  get waiting(): number {
    return this.#queue.length
  }

  /**
   * Whether this lane has sent a request with this key (usually a heartbeat's id) that the Heart may yet apply.
   * If so, the next request with the key must use this lane too, or it could be applied first.
   */
  mayStillApply(key: string): boolean {
    return this.#inDoubt.has(key)
  }

  push(request: PendingRequest): void {
    this.#queue.push(request)
    if (this.#sending) return
    this.#sending = true
    this.#sender.clock.soon(() => void this.#sendNext())
  }

  async #sendNext(): Promise<void> {
    this.#sending = this.#dropDone()
    if (!this.#sending) return
    // Until it is connected, the bus does not know how large a batch may be.
    if (!this.#sender.bus.connected) return void this.#sender.clock.after(CONNECTION_POLL, () => void this.#sendNext())
    // A batch that timed out may still reach the Heart, so its keys stay in `#inDoubt`. Send an empty batch first: once
    // the Heart has answered that, it refuses the older batch, and the keys can be forgotten. Sending no requests until
    // then keeps `#inDoubt` from growing during an outage.
    const { batch, items } = this.#inDoubt.size ? { batch: [], items: [] } : this.#take()
    if (batch.length || this.#inDoubt.size) await this.#send(batch, items)
    this.#sender.clock.soon(() => void this.#sendNext())
  }

  /** Drops timed-out requests from the front of the queue. Returns whether any request is left to send. */
  #dropDone(): boolean {
    const first = this.#queue.findIndex(({ done }) => !done)
    this.#queue.splice(0, first < 0 ? this.#queue.length : first)
    return first >= 0
  }

  async #send(batch: PendingRequest[], items: string[]): Promise<void> {
    const body = `{"requestId":"${this.#id}","sequence":${++this.#sequence},"requests":[${items.join(',')}]}`
    const isWanted = (): boolean => (batch.length ? batch.some(({ done }) => !done) : this.#dropDone())
    for (const { key } of batch) if (key !== undefined) this.#inDoubt.add(key)
    this.isAwaitingReply = true
    try {
      const reply = await this.#sender.sendWithRetries(`${this.#role}.batch`, body, isWanted)
      if (!reply) return
      const { replies = [] } = reply
      for (const [index, call] of batch.entries()) {
        const answer = replies[index]
        if (answer?.ok === false && answer.alone) this.#sender.sendAlone(call)
        else if (answer) call.answer(answer)
      }
      // The Heart stops applying a batch when its reply is full. The remaining requests go first in the next batch.
      if (replies.length < batch.length) this.#queue = batch.slice(replies.length).concat(this.#queue)
    } catch (error) {
      for (const request of batch) request.fail(error)
    } finally {
      this.isAwaitingReply = false
    }
    this.#inDoubt.clear()
  }

  /**
   * Takes the next batch off the queue.
   * A batch fills at most a third of the bus's largest message, because its reply is larger and must fit as well.
   */
  #take(): { batch: PendingRequest[]; items: string[] } {
    const most = this.#sender.bus.maxPayload - ENVELOPE_BYTES
    const batch: PendingRequest[] = []
    const items: string[] = []
    let bytes = 0
    let taken = 0
    for (const request of this.#queue) {
      const item = request.done ? '' : request.asItem()
      const size = Buffer.byteLength(item) + 1
      if (size > most) {
        const message = `This ${request.verb} request has ${size} bytes, and a message has room for ${most}. Send less, or raise NATS's max_payload (an embedded Heart's limit is fixed).`
        request.fail(new HeartError('LIMIT_EXCEEDED', message))
      } else if ((batch.length && bytes + size > most / 3) || batch.length === BATCH_SIZE) {
        break
      } else if (!request.done) {
        batch.push(request)
        items.push(item)
        bytes += size
      }
      taken++
    }
    this.#queue.splice(0, taken)
    return { batch, items }
  }
}
