import type { Credentials } from '../../events/contract/requests.ts'
import type { Stored } from '../../heart/records/stored.ts'
import type { History } from './history.ts'

/** A request that a commit answered, with those of its fields that the invariants read. */
export interface Answered {
  /** Without its role, as in `settle`. */
  verb: string
  /** The id of its receipt. Requests that share one are applied in order. */
  receipt: string
  id?: string
  abort?: boolean
  /** Of a message. */
  data?: string
  liftHolds?: boolean
  run?: Credentials
  retry?: { after?: number; runAt?: string; hold?: 'key' | 'job' }
  /** Unset if it is not known whether the commit applied the request. */
  ok?: boolean
  reply?: { outcome?: string }
}

/**
 * The requests that a commit answered when it moved a receipt on from the sequence number `before`. A receipt holds only
 * the replies, so each is matched with the request body that the network recorded. The batches in between had timed out,
 * and the commit may have applied them too.
 */
export function answeredBy(
  { id, sequence, reply }: Stored<'receipts'>,
  before: number,
  { messages }: History,
): Answered[] {
  const requestsOf = (number: number) => {
    const message = JSON.parse(messages.get(`${id}/${number}`))
    const requests = message.requests ?? [{ ...message, verb: /\.(\w+):/.exec(id)[1] }]
    return requests.map((request) => ({ ...request, receipt: id }))
  }
  const answered: Answered[] = []
  for (let number = before + 1; number < sequence; number++) answered.push(...requestsOf(number))
  const [requests, answer] = [requestsOf(sequence), JSON.parse(reply)]
  for (const [index, one] of (answer.replies ?? [answer]).entries())
    if (requests[index]) answered.push({ ...requests[index], ok: one.ok, reply: one })
  return answered
}
