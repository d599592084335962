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

/** Fewer requests than this go out together, in one message. */
const MIN_REQUESTS_TO_SPLIT = 32

/** These keep leases and cursors alive. Each has one caller that awaits it, so they are bounded without the limit. */
const KEEP_ALIVE_VERBS = new Set<Verb>(['work.declare', 'work.renew', 'work.retire', 'log.cursor', 'log.read'])

export interface CallOptions {
  /** The heartbeat that it concerns. Requests for one apply in the order of the calls. */
  key?: string | undefined
  /** It reports what has already happened, so it is repeated until it is answered or the client is closed. */
  untilAnswered?: boolean
  /** It is checked now, and sent once this has settled. */
  after?: Promise<unknown> | undefined
}

/** The latest unanswered request for a heartbeat, and the lane that is sure to apply it before its followers. */
interface Latest {
  call: PendingRequest
  lane: Lane | undefined
}

/** Speaks the protocol to whichever Heart answers: it checks, batches, orders and repeats requests. */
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

  /** One attempt and no repeat, for a long poll. */
  async poll(request: Request<'work.lease'>, timeout: number): Promise<Reply<'work.lease'>> {
    const reply = await this.#sender.sendOnce('work.lease', JSON.stringify(request), timeout)
    return compiled(protocol['work.lease'][1]).parse(reply)
  }

  /** Resolves once every change that was asked for so far has its answer, or has given up. */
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
    const call: PendingRequest<Reply<V>> = new PendingRequest(verb, key, checked, compiled(replySchema), () => {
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

  /** A lane keeps its own order. A request waits behind one in another lane, or one that may leave its lane for `admit`. */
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
   * Two lanes to a role, so that the Heart works on one batch while this process reads and fills the other.
   * Requests without a key keep to the first, and so to their order. Others take the one that leaves sooner.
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
