import { setMaxListeners } from 'node:events'
import type { Bus } from '../bus/bus.ts'
import { compiled } from '../contract/compiled.ts'
import { HeartError, validate } from '../contract/errors.ts'
import { isCommand, protocol, type Reply, type Request, type Role, type Verb } from '../contract/protocol.ts'
import { SECOND } from '../contract/time.ts'
import type { Clock } from '../runtime/clock.ts'
import { Lane } from './lane.ts'
import { PendingRequest } from './pending-request.ts'
import { RetryingSender } from './retrying-sender.ts'

export const DEFAULT_REQUEST_TIMEOUT = 10 * SECOND

/** Past this many unanswered requests, new ones are refused at once. */
export const MAX_UNANSWERED = 50_000

/**
 * Each role has two lanes. While both are idle, or both await a reply, requests go to the first lane until this many
 * are queued there, so that a few requests travel as one message.
 */
const MIN_REQUESTS_TO_SPLIT = 32

/**
 * Workers and sinks need these requests to keep running, so they are sent even past `MAX_UNANSWERED`.
 * They cannot pile up, because each is sent by one loop that waits for the answer.
 */
const KEEP_ALIVE_VERBS = new Set<Verb>(['work.declare', 'work.retire', 'log.cursor', 'log.read'])

export interface CallOptions {
  /**
   * What the request concerns: a heartbeat's id, or `sink:<name>` for a sink's cursor.
   * Requests with the same key are applied in the order of the calls.
   */
  key?: string | undefined
  /**
   * Retries without a timeout, until an answer comes or the client closes.
   * Use it to report something that has already happened and must not be lost, such as a run's outcome.
   */
  untilAnswered?: boolean
  /** The request is validated at once, but not sent until this promise has settled. */
  after?: Promise<unknown> | undefined
}

/**
 * The latest unanswered request for one key (usually a heartbeat's id), which the next request with that key must
 * follow. If `lane` is set, the next request can queue behind `call` in that lane. If not, it waits for the reply.
 */
interface Latest {
  call: PendingRequest
  lane: Lane | undefined
}

/** Sends requests to whichever Heart answers. It validates, batches, orders and retries them. */
export class Client {
  readonly bus: Bus
  readonly clock: Clock
  readonly newId: () => string
  readonly requestTimeout: number
  readonly #closing = new AbortController()
  readonly #sender: RetryingSender
  readonly #lanes: Partial<Record<Role, [Lane, Lane]>> = {}
  readonly #latest = new Map<string, Latest>()
  readonly #unanswered = new Set<PendingRequest>()

  constructor(bus: Bus, clock: Clock, requestTimeout: number = DEFAULT_REQUEST_TIMEOUT) {
    this.bus = bus
    this.clock = clock
    this.requestTimeout = requestTimeout
    this.#sender = new RetryingSender(bus, clock, requestTimeout, this.#closing.signal)
    this.newId = this.#sender.newId
    setMaxListeners(0, this.#closing.signal)
  }

  /** Resolves to the Heart's reply, or rejects with a `HeartError`. */
  call<V extends Verb>(verb: V, request: Request<V>, options: CallOptions = {}): Promise<Reply<V>> {
    try {
      const call = this.#register(verb, request, options)
      if (isCommand(verb)) this.#sendInOrder(call, options)
      else this.#sender.sendAlone(call)
      return call.reply
    } catch (error) {
      return Promise.reject(error)
    }
  }

  /**
   * Sends a worker's poll or renewal at once, outside any lane, so that it waits behind no other request.
   * It is not retried: the worker sends a new one instead.
   */
  callOnce<V extends 'work.lease' | 'work.renew'>(verb: V, request: Request<V>, timeout: number): Promise<Reply<V>> {
    const call = new PendingRequest<Reply<V>>(verb, undefined, request, protocol[verb][1], () => {})
    this.#sender.sendOnce(verb, JSON.stringify(request), timeout).then(
      (reply) => call.answer(reply),
      (error: unknown) => call.fail(error),
    )
    return call.reply
  }

  /** Resolves once every command sent so far has been answered or has timed out. */
  async drained(): Promise<void> {
    await Promise.allSettled([...this.#unanswered].filter(({ verb }) => isCommand(verb)).map(({ reply }) => reply))
  }

  close(): void {
    this.#closing.abort()
    const message = 'The dispatcher stopped before an answer came, so the outcome is unknown.'
    for (const call of this.#unanswered) call.fail(new HeartError('HEART_UNAVAILABLE', message))
  }

  #register<V extends Verb>(
    verb: V,
    request: Request<V>,
    { key, untilAnswered }: CallOptions,
  ): PendingRequest<Reply<V>> {
    const [requestSchema, replySchema] = protocol[verb]
    const checked = validate(compiled(requestSchema), request, 'request')
    if (this.#closing.signal.aborted) throw new HeartError('NOT_STARTED', 'The dispatcher has stopped. Call start().')
    if (this.#unanswered.size >= MAX_UNANSWERED && !untilAnswered && !KEEP_ALIVE_VERBS.has(verb)) {
      const message = `${MAX_UNANSWERED} requests are waiting for the Heart. Await some before sending more.`
      throw new HeartError('LIMIT_EXCEEDED', message)
    }
    const call: PendingRequest<Reply<V>> = new PendingRequest(verb, key, checked, replySchema, () => {
      cancelTimeout?.()
      this.#unanswered.delete(call)
      if (key !== undefined && this.#latest.get(key)?.call === call) this.#latest.delete(key)
    })
    const cancelTimeout = untilAnswered
      ? undefined
      : this.clock.after(this.requestTimeout, () => call.fail(this.#timeoutError()))
    this.#unanswered.add(call)
    return call
  }

  /**
   * Queues a command so that it is applied after the previous command with the same `key`. Within one lane that order
   * is automatic. The command is held back until the previous one is answered if that one is in another lane, or is a
   * trigger: a trigger that has to wait for `admit` is resent outside its lane, and could be overtaken.
   */
  #sendInOrder(call: PendingRequest, { key, after }: CallOptions): void {
    const previous = key === undefined ? undefined : this.#latest.get(key)
    const laneNow = (): Lane => this.#laneFor(call.verb.slice(0, call.verb.indexOf('.')) as Role, key, previous?.lane)
    const lane = laneNow()
    const mustWait = after !== undefined || (previous !== undefined && previous.lane !== lane)
    if (key !== undefined)
      this.#latest.set(key, { call, lane: mustWait || call.verb === 'admin.trigger' ? undefined : lane })
    if (mustWait) void Promise.allSettled([previous?.call.reply, after]).then(() => laneNow().push(call))
    else lane.push(call)
  }

  /**
   * Picks one of a role's two lanes. There are two so that the Heart can work on one batch while this process fills the
   * other. Requests without a key always use the first lane, which keeps them in order. A request with a key follows
   * earlier ones with that key, or else takes the lane that will send sooner.
   */
  #laneFor(role: Role, key: string | undefined, ofPrevious: Lane | undefined): Lane {
    this.#lanes[role] ??= [new Lane(this.#sender, role), new Lane(this.#sender, role)]
    const [first, second] = this.#lanes[role]
    if (key === undefined || first.mayStillApply(key)) return first
    if (second.mayStillApply(key)) return second
    if (ofPrevious === first || ofPrevious === second) return ofPrevious
    if (first.isAwaitingReply !== second.isAwaitingReply) return first.isAwaitingReply ? second : first
    return first.waiting >= MIN_REQUESTS_TO_SPLIT && second.waiting < first.waiting ? second : first
  }

  #timeoutError(): HeartError {
    const { lastFailure } = this.#sender
    if (lastFailure?.code === 'STORE_FAILED') return new HeartError(lastFailure.code, lastFailure.message)
    return new HeartError(
      'HEART_UNAVAILABLE',
      `No Heart answered within ${this.requestTimeout} ms (${this.bus.connected ? (lastFailure?.message ?? 'no reply came') : 'NATS is not connected'}), so the outcome is unknown. Check that \`heart serve\` is running.`,
    )
  }
}
