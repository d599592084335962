import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { DAY, SECOND } from '../../events/contract/time.ts'
import { noteCleared } from '../access/cleared-notes.ts'
import { CLEARINGS_KEY, clearingsOf, releasesBudgets } from '../access/clearings.ts'
import { makeRoom } from '../queues/queues.ts'
import type { Clearing, ClearingProgress } from '../records/clearing-state.ts'
import { collectTallies } from '../state/clearing-tally.ts'
import { lockNote, noteId, readNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { hasClearedEnough, visitBatch, visitRunningRuns } from './clearing-batch.ts'
import { OUTBOX_RECEIPT_KEPT } from './outbox-rows.ts'

// The life of a clearing. Its command does the first batch. The caller asks for each further one, and so learns the
// counts. If the caller stops asking, the scans of any Heart do the rest.

type Cleared = Answer<'admin.continueClearing'>

/** Every turn reads the unfinished clearings, so there are at most this many. Any further one is done in one turn. */
const MAX_UNFINISHED = 100
/** Scans take over from a caller that has not asked for a batch for this long. */
const CALLER_GONE_AFTER = SECOND
/** The time from one of the scans' batches to the next, in ms. */
const SCAN_BATCH_EVERY = 50
/** How long the counts of a finished clearing are kept for its caller. */
const RESULT_KEPT = DAY

/** Begins a clearing, in an exclusive turn. Without `inBatches`, the caller knows only one reply, so this finishes it. */
export function* beginClearing(
  turn: Turn,
  request: Omit<Clearing, 'id' | 'number' | 'at'>,
  { inBatches }: { inBatches: boolean },
): Operation<Cleared> {
  const { records, now } = turn
  const { last, unfinished } = clearingsOf(turn)
  const clearing = { ...request, id: turn.newId(), number: last + 1, at: now }
  // This also writes the runs that the turn has created so far. Saved again while unwritten, they would be spared.
  yield* noteCleared(turn, clearing, now + OUTBOX_RECEIPT_KEPT)
  yield* setNote(records, 'clearings', CLEARINGS_KEY, { last: clearing.number, unfinished: [...unfinished, clearing] })

  const scanAt = now + CALLER_GONE_AFTER
  const progress: ClearingProgress = { tables: ['heartbeats', 'runs'], from: 0, heartbeats: 0, runs: 0, scanAt }
  if (releasesBudgets(clearing)) progress.tables.unshift('workflows')
  while (!(yield* doBatch(turn, clearing, progress))) {
    if (inBatches && unfinished.length < MAX_UNFINISHED) {
      yield* visitRunningRuns(turn, clearing)
      yield* setNote(records, 'clearing', clearing.id, progress)
      return replyOf(progress, clearing.id)
    }
    yield* makeRoom(turn)
  }
  return replyOf(progress, undefined)
}

/** The caller's request for the next batch of a clearing, or for its counts if it has finished. */
export function* continueClearing(turn: Turn, { id }: Checked<'admin.continueClearing'>): Operation<Cleared> {
  const clearing = clearingsOf(turn).unfinished.find((one) => one.id === id)
  if (clearing) yield* doLaterBatch(turn, clearing, turn.now + CALLER_GONE_AFTER)
  const progress = yield* readNote(turn.records, 'clearing', id)
  if (progress) return replyOf(progress, progress.isFinished ? undefined : id)
  const message = `There is no clearing ${quote(id)}. Pass the \`unfinished\` of a reply from within the last day.`
  throw new HeartError('NOT_FOUND', message)
}

/** A scan's part: does a batch of the oldest unfinished clearing, unless its caller is seeing to that. */
export function* continueOldestClearing(turn: Turn): Operation {
  const { records, now } = turn
  const [clearing] = clearingsOf(turn).unfinished
  if (!clearing) return
  const scanAt = (yield* readNote(records, 'clearing', clearing.id))?.scanAt ?? now
  // A time further off than any batch sets was written before the clock stepped back.
  if (scanAt > now && scanAt <= now + CALLER_GONE_AFTER) return turn.wakeBy(scanAt)
  yield* doLaterBatch(turn, clearing, now + SCAN_BATCH_EVERY)
  turn.wakeBy(now + SCAN_BATCH_EVERY)
}

/**
 * Does a batch, unless this turn has done enough or another turn is doing one. It must not wait for that other turn,
 * which may itself be waiting for a row that this one has locked.
 */
function* doLaterBatch(turn: Turn, clearing: Clearing, scanAt: number): Operation {
  const { records, now } = turn
  if (hasClearedEnough(turn) || records.isFull) return
  const id = noteId('clearing', clearing.id)
  yield* records.lockUnlessTaken('notes', [id])
  const progress = records.locked('notes', id)?.value as ClearingProgress | undefined
  if (!progress || progress.isFinished) return
  const isFinished = yield* doBatch(turn, clearing, progress)
  yield* setNote(records, 'clearing', clearing.id, { ...progress, scanAt }, isFinished ? now + RESULT_KEPT : undefined)
}

/**
 * Does one batch, and returns whether the clearing has finished. The counts are then exact: a batch waits for each row
 * that another turn is clearing, so every tally has been committed by the time the last batch collects them.
 */
function* doBatch(turn: Turn, clearing: Clearing, progress: ClearingProgress): Operation<boolean> {
  const { records } = turn
  yield* visitBatch(turn, clearing, progress)
  if (!(yield* collectTallies(turn, clearing, progress)) || progress.tables.length) return false
  progress.isFinished = true
  yield* lockNote(records, 'clearings', CLEARINGS_KEY)
  const { last, unfinished } = clearingsOf(turn)
  const others = unfinished.filter(({ id }) => id !== clearing.id)
  yield* setNote(records, 'clearings', CLEARINGS_KEY, { last, unfinished: others })
  return true
}

function replyOf({ heartbeats, runs }: ClearingProgress, unfinished: string | undefined): Cleared {
  return { heartbeats, runs, unfinished }
}
