import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { DAY, iso, MINUTE } from '../../events/contract/time.ts'
import { listNotes } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

export function minuteOf(time: number): string {
  return iso(Math.floor(time / MINUTE) * MINUTE)
}

export function* activity(
  { records }: Turn,
  { since }: Checked<'admin.activity'>,
): Operation<Answer<'admin.activity'>> {
  const minutes = yield* listNotes(records, 'activity', DAY / MINUTE + 1, minuteOf(Date.parse(since)))
  return { minutes: minutes.map(([minute, tally]) => ({ minute, ...tally })) }
}
