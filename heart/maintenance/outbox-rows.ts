import { failureOf, HeartError, hasCode, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { DAY } from '../../events/contract/time.ts'
import { type Actor, actingAs, outsideActor, recordRefusal } from '../access/authority.ts'
import { wasCleared } from '../access/cleared-notes.ts'
import type { AdmitAnswer } from '../access/door.ts'
import { cancel } from '../heartbeats/cancel.ts'
import { schedule } from '../heartbeats/schedule.ts'
import { enqueue } from '../runs/enqueue.ts'
import { send } from '../steps/messages.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

type Relay = Checked<'admin.relay'> & { runId?: string }
type Relayed = Answer<'admin.relay'>

/**
 * How long the Heart remembers having applied an outbox row, so as not to apply it twice.
 * A row arrives twice if the relay dies after sending it, and before deleting it from the outbox.
 */
export const OUTBOX_RECEIPT_KEPT = 30 * DAY

export function rowReceiptId({ rowId, runId }: Relay): string {
  return `${runId === undefined ? 'admin' : 'work'}.row:${rowId}`
}

/** Applies a committed outbox row exactly once, however many relays send it. */
export function* relay(turn: Turn, row: Relay, admitAnswer: AdmitAnswer | undefined): Operation<Relayed> {
  const id = rowReceiptId(row)
  const receipt = yield* turn.records.lock('receipts', id)
  if (receipt) return JSON.parse(receipt.reply)
  const answer = yield* applyRow(turn, row, admitAnswer)
  turn.records.put('receipts', {
    id,
    sequence: 0,
    expiresAt: turn.now + OUTBOX_RECEIPT_KEPT,
    reply: JSON.stringify(answer),
  })
  return answer
}

function* applyRow(turn: Turn, row: Relay, admitAnswer: AdmitAnswer | undefined): Operation<Relayed> {
  const { request, runId } = row
  const { durable } = turn.settings.store
  const userId = 'userId' in request ? request.userId : undefined
  try {
    const actor = yield* writerOf(turn, row, userId)
    if (request.verb === 'schedule') yield* schedule(turn, actor, request)
    else if (request.verb === 'cancel') yield* cancel(turn, actor, request.id)
    else if (request.verb === 'send') yield* send(turn, actor, request)
    else yield* enqueue(turn, actor, request, { admitAnswer, keep: true })
    return { durable }
  } catch (error) {
    if (!(error instanceof HeartError) || hasCode(error, 'STORE_FAILED')) throw error
    const heartbeatId = request.verb === 'schedule' || request.verb === 'cancel' ? request.id : undefined
    yield* recordRefusal(turn, error, { verb: request.verb, heartbeatId, userId, runId })
    return { refusal: failureOf(error as HeartError), durable }
  }
}

/**
 * The actor that wrote an outbox row. A run needs no lease here, because the row has already committed. The actor is
 * dismissed if the run was cancelled, or if `cancelWorkflow` or `removeUser` covered the run after it was created, even
 * if it had ended by then.
 */
function* writerOf(turn: Turn, { runId, writtenAt }: Relay, userId: string | undefined): Operation<Actor> {
  const at = Math.min(Date.parse(writtenAt), turn.now)
  if (runId === undefined) return outsideActor(userId, at)
  const run = yield* turn.records.lock('runs', runId)
  if (!run)
    throw new HeartError(
      'NOT_FOUND',
      `Run ${quote(runId)} wrote this row and is no longer kept, so its user is unknown.`,
    )
  const actor = actingAs(run, userId, at)
  if (run.cancelled || (yield* wasCleared(turn, run))) actor.dismissed = true
  return actor
}
