import { HeartError, hasCode } from '../../events/contract/errors.ts'
import { DAY } from '../../events/contract/time.ts'
import { Question, type Verdict } from '../access/door.ts'
import type { Work } from '../engine/engine.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import type { Order } from './commands.ts'
import { accepted, refused } from './replies.ts'

/** How long a request's first answer is kept for its repeats. */
const RECEIPT_KEPT = DAY

/** What a message's repeats have in common. A higher `sequence` makes it a new message, and a lower one a stray. */
export interface Stamp {
  id: string
  sequence: number
}

const SEND_ALONE = JSON.stringify({
  ok: false,
  alone: true,
  error: { code: 'HEART_UNAVAILABLE', message: 'This request has to wait for `admit`. Send it by itself.' },
})
const STRAY = refused({
  code: 'VALIDATION_FAILED',
  message: 'A message with this requestId and a higher sequence came first, so this one is not applied.',
})

function* answer(turn: Turn, { rule, request }: Order, verdict?: Verdict): Step<string | Question> {
  try {
    return accepted(yield* rule.apply(turn, request, verdict))
  } catch (error) {
    if (error instanceof Question) return error
    if (error instanceof HeartError && !hasCode(error, 'STORE_FAILED')) return refused(error)
    throw error
  }
}

/** Applies a message once. Its answer commits with its effects, and is given again to every repeat. */
function workOf<Result extends string | Question>(
  orders: Order[],
  stamp: Stamp | undefined,
  apply: (turn: Turn) => Step<Result>,
): Work<Result | string> {
  return {
    requests: orders.length,
    exclusive: orders.some(({ rule }) => rule.exclusive),
    need(needs) {
      if (stamp) needs.receipts.push(stamp.id)
      for (const { rule, request } of orders) rule.need?.(request, needs)
    },
    *run(turn) {
      const receipt = stamp && (yield* turn.ledger.get('receipts', stamp.id))
      if (receipt && receipt.sequence >= stamp.sequence)
        return receipt.sequence === stamp.sequence ? receipt.reply : STRAY
      const reply = yield* apply(turn)
      if (stamp && typeof reply === 'string')
        turn.ledger.put('receipts', { ...stamp, expiresAt: turn.now + RECEIPT_KEPT, reply })
      return reply
    },
  }
}

export function singleWork(
  order: Order,
  stamp: Stamp | undefined,
  verdict: Verdict | undefined,
): Work<string | Question> {
  return workOf([order], stamp, (turn) => answer(turn, order, verdict))
}

/** Applies requests in order until the reply is half full, which leaves room for any one more. The sender repeats the rest. */
export function batchWork(items: (Order | HeartError)[], stamp: Stamp | undefined): Work<string> {
  const orders = items.filter((item): item is Order => !(item instanceof HeartError))
  const work = workOf(orders, stamp, function* (turn) {
    const replies: string[] = []
    let room = turn.replyRoom / 2
    for (const item of items) {
      const result = item instanceof HeartError ? refused(item) : yield* answer(turn, item)
      const reply = result instanceof Question ? SEND_ALONE : result
      replies.push(reply)
      room -= Buffer.byteLength(reply) + 1
      if (room < 0) break
    }
    return `{"ok":true,"replies":[${replies.join(',')}]}`
  })
  return { ...work, independent: true }
}
