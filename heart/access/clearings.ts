import type { Clearing, Clearings } from '../records/clearing-state.ts'
import { noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// `cancelWorkflow` and `removeUser` take effect in one commit, but may visit their records in many. Until such a
// clearing has finished, it is listed in one note, and a record that it covers counts as cleared although its row does
// not show that yet. The note is read without a lock: a clearing is only added to it in an exclusive turn.

export const CLEARINGS_KEY = 'all'
const NOTE_ID = noteId('clearings', CLEARINGS_KEY)
const NONE: Clearings = { last: 0, unfinished: [] }

/** A heartbeat, a run or a `budget` note. */
export interface Clearable {
  userId: string
  workflowId: string
  sparedUpTo?: number | undefined
}

/** Every turn that writes starts with this. A query must call it before it uses the other functions of this file. */
export function loadClearings({ records }: Turn): Operation {
  return records.readAll('notes', [NOTE_ID])
}

export function clearingsOf({ records }: Turn): Clearings {
  return (records.loaded('notes', NOTE_ID)?.value as Clearings | undefined) ?? NONE
}

export function covers({ column, value, number }: Clearing, record: Clearable): boolean {
  return record[column] === value && (record.sparedUpTo ?? 0) < number
}

/** The oldest unfinished clearing that has yet to be applied to a record. */
export function clearingOf(turn: Turn, record: Clearable): Clearing | undefined {
  const { unfinished } = clearingsOf(turn)
  return unfinished.length ? unfinished.find((clearing) => covers(clearing, record)) : undefined
}

/**
 * The `sparedUpTo` of a record that is new, or has just been cleared: no clearing so far covers it. It is needed even when
 * all clearings have finished, because a turn that began before the last one did may still come across the record.
 */
export function spareMark(turn: Turn): number | undefined {
  return clearingsOf(turn).last || undefined
}

/**
 * Whether a clearing releases all of a user's budgets. A run's `removeUser` does not, or the run could escape its own.
 * A workflow has only one budget to release, which `cancelWorkflow` does at once.
 */
export function releasesBudgets({ column, by }: Clearing): boolean {
  return column === 'userId' && by.runId === undefined
}

/** Whether an unfinished clearing has yet to release the budget of this `budget` note. */
export function isBudgetCleared(turn: Turn, note: Clearable): boolean {
  return clearingsOf(turn).unfinished.some((clearing) => releasesBudgets(clearing) && covers(clearing, note))
}
