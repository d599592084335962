import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { Row } from '../../store/store.ts'
import { usage } from '../records/queue-state.ts'
import { fromRow } from '../records/row-codec.ts'
import { noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { keyNoteName } from './names.ts'
import { Queues } from './queues.ts'

/** Ends the holds on a job and on all its keys. Returns whether there were any. It needs an exclusive turn. */
export function* liftHolds(turn: Turn, name: string): Operation<boolean> {
  const queues = new Queues(turn)
  yield* queues.update([name])
  const keys = yield* heldKeys(turn, name)
  let wasHeld = keys.length > 0
  for (const job of queues.jobs.filter((queue) => queue.name === name)) {
    wasHeld ||= job.state.heldUntil !== undefined
    job.allowance.liftHold()
    for (const key of keys) (yield* job.openKey(key)).allowance.liftHold()
  }
  yield* queues.update()
  queues.save()
  return wasHeld
}

function* heldKeys({ records, now }: Turn, job: string): Operation<string[]> {
  const prefix = noteId('key', keyNoteName(job, ''))
  const held: string[] = []
  for (let from: string | undefined = prefix; from !== undefined; ) {
    // A key's name starts with a letter or a hyphen.
    const search = { order: { column: 'id', from, to: `${prefix}~` }, limit: MAX_BATCH }
    const rows: Row[] = yield* records.findRows('notes', search, { withData: true })
    for (const row of rows) {
      const { heldUntil = now } = usage.safeParse(fromRow('notes', row)?.value).data ?? {}
      if (heldUntil > now) held.push(String(row.id).slice(prefix.length))
    }
    from = rows.length < MAX_BATCH ? undefined : `${rows.at(-1)?.id}\u0001`
  }
  return held
}
