import { HeartError } from '../contract/errors.ts'
import type { Role } from '../contract/protocol.ts'
import type { PendingRequest } from './pending-request.ts'
import type { RetryingSender } from './retrying-sender.ts'

const BATCH_SIZE = 500
const CONNECTION_POLL = 20
/** Room for what a batch holds besides its requests. */
const ENVELOPE_BYTES = 512

/**
 * Sends requests in order, one batch at a time, so that all that gathers while one is away shares the next.
 *
 * Each batch has the lane's id and a higher `sequence`. The Heart keeps the latest sequence with its answer:
 * it repeats that answer to a copy, and refuses an older batch, which so can never undo a newer one.
 */
export class Lane {
  /** Whether a batch is waiting for its answer. */
  isAwaitingReply = false
  readonly #sender: RetryingSender
  readonly #role: Role
  readonly #id: string
  #queue: PendingRequest[] = []
  /** The keys of the last batch with requests, until it or a later one is answered. */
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

  /** Whether a request for this heartbeat may yet reach a Heart. Only this lane can then put another after it. */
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
    // After a batch that was given up on, an empty one settles the doubt, so that doubts never pile up in an outage.
    const { batch, items } = this.#inDoubt.size ? { batch: [], items: [] } : this.#take()
    if (batch.length || this.#inDoubt.size) await this.#send(batch, items)
    this.#sender.clock.soon(() => void this.#sendNext())
  }

  /** Forgets the leading requests whose callers have given up, and says whether any are left. */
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
      // A Heart stops where its reply is full. The rest was not applied, and goes first in the next batch.
      if (replies.length < batch.length) this.#queue = batch.slice(replies.length).concat(this.#queue)
    } catch (error) {
      for (const request of batch) request.fail(error)
    } finally {
      this.isAwaitingReply = false
    }
    this.#inDoubt.clear()
  }

  /** A batch fills a third of a message at most, since its reply repeats it and adds to it. */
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
        request.fail(new HeartError('LIMIT_EXCEEDED', `This request has ${size} bytes, and the bus carries ${most}.`))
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
