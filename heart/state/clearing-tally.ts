import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { ClearResult } from '../../events/contract/protocol.ts'
import type { Clearing } from '../records/clearing-state.ts'
import { noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// Any turn may clear a record that it comes across. If they all added to one count, they would wait for each other, and
// deadlock with the batches. So each turn counts in a note of its own, and the batches add those notes up.

const turnIds = new WeakMap<Turn, string>()

/** Counts a heartbeat that a clearing has removed, or a pending run that it has cancelled. */
export function countCleared(turn: Turn, clearing: Clearing, kind: keyof ClearResult): void {
  const turnId = turnIds.get(turn) ?? turn.newId()
  turnIds.set(turn, turnId)
  const id = noteId('tally', `${clearing.id}/${turnId}`)
  const value = (turn.records.loaded('notes', id)?.value as ClearResult | undefined) ?? { heartbeats: 0, runs: 0 }
  value[kind]++
  turn.records.put('notes', { id, value })
}

/** Adds a page of a clearing's tallies to `total`, and removes them. Returns whether that was all of them. */
export function* collectTallies({ records }: Turn, clearing: Clearing, total: ClearResult): Operation<boolean> {
  const prefix = noteId('tally', clearing.id)
  // `0` is the character after `/`, so this range holds the notes of this clearing alone.
  const order = { column: 'id', from: `${prefix}/`, to: `${prefix}0` }
  const notes = yield* records.find('notes', { order, limit: MAX_BATCH })
  for (const { id, value } of notes) {
    total.heartbeats += (value as ClearResult).heartbeats
    total.runs += (value as ClearResult).runs
    records.remove('notes', id)
  }
  return notes.length < MAX_BATCH
}
