import { LRUCache } from 'lru-cache'
import { HeartError, hasCode } from '../../events/contract/errors.ts'
import type { Checked } from '../../events/contract/protocol.ts'
import type { Clock } from '../../events/runtime/clock.ts'
import { type Granted, lease, requeueUndelivered } from '../runs/lease-grant.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Task } from './committer.ts'

interface Poll {
  request: Checked<'work.lease'>
  /** No turn has searched for runs for this poll yet. */
  isNew: boolean
  /** The poll has timed out, or its worker has sent a newer one. The next search answers it, even with no runs. */
  isWaitOver: boolean
  /** Its worker has sent a newer poll, and will not start any run from the reply to this one. */
  isSuperseded: boolean
  /** A turn is searching for runs for this poll, so only that turn may answer it. */
  isInTurn: boolean
  answer(result: Granted | HeartError): void
}

const NOTHING: Granted = { lease: '', runs: [] }
const MAX_POLLS = 10_000

/**
 * Holds workers' long polls until there are runs for them.
 * Polls are not stored: if this Heart dies, workers poll again.
 */
export class WaitingWorkers {
  readonly #clock: Clock
  readonly #waiting = new Set<Poll>()
  readonly #latest = new LRUCache<string, Poll>({ max: MAX_POLLS })

  constructor(clock: Clock) {
    this.#clock = clock
  }

  get hasNewPoll(): boolean {
    for (const poll of this.#waiting) if (poll.isNew) return true
    return false
  }

  /** How many runs the waiting workers have room for. */
  get wanted(): number {
    let runs = 0
    for (const { request } of this.#waiting) runs += request.limit
    return runs
  }

  add(request: Checked<'work.lease'>): Promise<Granted> {
    return new Promise((resolve, reject) => {
      const previous = this.#latest.get(request.worker)
      // This is a duplicate or a delayed poll, whose reply nobody awaits. Give it no runs: they would be stuck until
      // their leases expired.
      if (previous && previous.request.poll >= request.poll) return resolve(NOTHING)
      if (this.#waiting.size >= MAX_POLLS) throw new HeartError('HEART_UNAVAILABLE', 'too many workers are waiting')
      if (previous) this.#end(Object.assign(previous, { isSuperseded: true }))
      const cancel = request.wait ? this.#clock.after(request.wait, () => this.#end(poll)) : undefined
      const poll: Poll = {
        request,
        isNew: true,
        isWaitOver: request.wait === 0,
        isSuperseded: false,
        isInTurn: false,
        answer: (result) => {
          cancel?.()
          this.#waiting.delete(poll)
          if (result instanceof HeartError) reject(result)
          else resolve(result)
        },
      }
      this.#waiting.add(poll)
      this.#latest.set(request.worker, poll)
    })
  }

  endAll(): void {
    for (const poll of this.#waiting) this.#end(poll)
  }

  /** A task for each waiting poll. The newest comes first, because its worker is the most likely to be alive. */
  tasks(scans: boolean): Task<Granted | HeartError>[] {
    return [...this.#waiting].reverse().map((poll) => {
      poll.isInTurn = true
      return {
        prefetch: (prefetch) => (poll.isNew || scans) && prefetch.workers.push(poll.request.worker),
        run: (turn) => leaseFor(turn, poll, scans),
        done: (result) => {
          Object.assign(poll, { isNew: false, isInTurn: false })
          if (poll.isWaitOver || result instanceof HeartError || result.runs.length) poll.answer(result)
        },
        fail: poll.answer,
      }
    })
  }

  #end(poll: Poll): void {
    poll.isWaitOver = true
    if (!poll.isInTurn && !poll.isNew) poll.answer(NOTHING)
  }
}

function* leaseFor(
  turn: Turn,
  { request, isNew, isSuperseded }: Poll,
  scans: boolean,
): Operation<Granted | HeartError> {
  if (isSuperseded) return NOTHING
  if (isNew) yield* requeueUndelivered(turn, request)
  if (!isNew && !scans && turn.readyAt > turn.now) return NOTHING
  try {
    return yield* lease(turn, request)
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return error
    throw error
  }
}
