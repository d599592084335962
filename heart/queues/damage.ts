import { compiled } from '../../events/contract/compiled.ts'
import { quote } from '../../events/contract/errors.ts'
import { queueStates } from '../records/queue-state.ts'
import { lockNote, type Notes, noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * Thrown when the queues cannot be read, or disagree with the runs. The queues hold nothing that the runs do not, so the
 * turn is rolled back, and taken again once they have been rebuilt.
 */
export class QueuesDamaged extends Error {
  /** `what` is the id of the note or run that showed the damage. */
  constructor(what: string) {
    super(`The queues do not agree with the runs, or cannot be read, at ${quote(what)}.`)
  }
}

/** Locks and reads the state of a job, a key or a conversation. */
export function* lockState<Kind extends keyof typeof queueStates>(
  { records }: Turn,
  kind: Kind,
  name: string,
): Operation<Notes[Kind] | undefined> {
  const state = yield* lockNote(records, kind, name)
  const id = noteId(kind, name)
  const isSound =
    state === undefined ? !records.isDamaged('notes', id) : compiled(queueStates[kind]).safeParse(state).success
  if (!isSound) throw new QueuesDamaged(id)
  return state
}
