import { HeartError, quote } from '../../events/contract/errors.ts'
import type { OpenWait } from '../../events/contract/journal.ts'
import { MAX_UNREAD_MESSAGES } from '../../events/contract/limits.ts'
import { bytesOf } from '../../events/contract/oversized.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { journalFull, noSuchRun } from '../../events/contract/refusals.ts'
import { digest } from '../../events/runtime/ids.ts'
import { type Actor, requireSameUserAndBudget } from '../access/authority.ts'
import { type Inbox, message as messageSchema } from '../records/run-history.ts'
import type { StoredRun } from '../records/stored.ts'
import { lockRun } from '../state/cleared-records.ts'
import { hasRoomFor, inboxId, lockInbox, messageId, totalsOf } from '../state/journal.ts'
import { saveRun } from '../state/run-state.ts'
import { endDueWaits, endWait } from '../state/waits.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Gives a message to the run's oldest `receive` of that name, or else keeps it in the run's inbox. */
export function* send(turn: Turn, actor: Actor, request: Checked<'admin.send'>): Operation<Answer<'admin.send'>> {
  const { id, name, data, idempotencyKey } = request
  const run = yield* lockRun(turn, id)
  if (!run) throw noSuchRun(id)
  yield* requireSameUserAndBudget(turn, actor, run, 'send to runs')
  if (run.cancelled || (run.state !== 'pending' && run.state !== 'running')) return { outcome: 'ended' }
  const inbox = yield* requireInbox(turn, run)
  const key = idempotencyKey === undefined ? undefined : digest(name, idempotencyKey)
  if (key !== undefined && inbox.keys.includes(key)) return { outcome: 'sent' }

  // A `receive` whose time is up must not get the message. Ending it is right even if the message is then refused.
  endDueWaits(turn, run)
  const wait = run.waits?.find(({ names }) => names?.includes(name))
  const message = { name, data }
  const bytes = bytesOf(message)
  if (!hasRoomFor(run, bytes)) throw journalFull(id)
  if (!wait && inbox.unread.length >= MAX_UNREAD_MESSAGES) {
    const text = `Run ${quote(id)} has ${MAX_UNREAD_MESSAGES} unread messages, which is the most. Send again when it has received some.`
    throw new HeartError('LIMIT_EXCEEDED', text)
  }
  if (key !== undefined) inbox.keys.push(key)
  if (wait) endWait(turn, run, wait, { result: message })
  else {
    const number = inbox.nextNumber++
    inbox.unread.push({ number, name, bytes })
    turn.records.put('notes', { id: messageId(id, number), value: message })
  }
  if (!wait || key !== undefined) saveInbox(turn, run, inbox, wait ? 0 : bytes)
  return { outcome: 'sent' }
}

/** Ends a `receive` with the oldest unread message of its names, if there is one. */
export function* deliverUnread(turn: Turn, run: StoredRun, wait: OpenWait, inbox: Inbox): Operation {
  const oldest = inbox.unread.find(({ name }) => wait.names?.includes(name))
  if (!oldest) return
  const id = messageId(run.id, oldest.number)
  const message = messageSchema.safeParse((yield* turn.records.lock('notes', id))?.value).data
  turn.records.remove('notes', id)
  inbox.unread = inbox.unread.filter((one) => one !== oldest)
  saveInbox(turn, run, inbox, -oldest.bytes)
  if (message) return endWait(turn, run, wait, { result: message })
  const about = { jobId: run.id, name: oldest.name }
  turn.afterCommit.push(() => turn.settings.logger.error(about, 'A stored message is damaged, and was dropped'))
  yield* deliverUnread(turn, run, wait, inbox)
}

export function* requireInbox(turn: Turn, run: StoredRun): Operation<Inbox> {
  const inbox = yield* lockInbox(turn, run)
  if (inbox) return inbox
  throw new HeartError(
    'VALIDATION_FAILED',
    `The messages of run ${quote(run.id)} cannot be read: their data is damaged.`,
  )
}

function saveInbox(turn: Turn, run: StoredRun, inbox: Inbox, addedBytes: number): void {
  const totals = totalsOf(run)
  turn.records.put('notes', { id: inboxId(run.id), value: inbox })
  saveRun(turn, Object.assign(run, { journal: { ...totals, bytes: totals.bytes + addedBytes, hasInbox: true } }))
}
