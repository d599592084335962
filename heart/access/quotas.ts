import { HeartError, quote } from '../../events/contract/errors.ts'
import { MAX_BATCH } from '../../events/contract/limits.ts'
import { MINUTE } from '../../events/contract/time.ts'
import { fromRow } from '../records/row-codec.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { seriesOf } from '../timing/series.ts'
import { setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import { readRows } from '../transaction/pages.ts'
import type { Turn } from '../transaction/turn.ts'
import { clearingOf, clearingsOf } from './clearings.ts'

/** Throws if `heartbeat` would break the Heart's `limits` option. `displaced` is the stored one that it replaces. */
export function* checkQuotas(
  turn: Turn,
  heartbeat: StoredHeartbeat,
  displaced: StoredHeartbeat | undefined,
): Operation {
  const { heartbeatsPerUser, minInterval } = turn.settings.limits
  const { userId, plan } = heartbeat
  if (minInterval !== undefined && plan.recurrence) {
    const gap = seriesOf(plan.recurrence).shortestGap()
    if (gap < minInterval) {
      throw new HeartError(
        'LIMIT_EXCEEDED',
        `This recurrence repeats after ${gap} ms, and this Heart's minInterval is ${minInterval} ms.`,
      )
    }
  }
  const addsOne = heartbeat.state !== 'ended' && (displaced?.userId !== userId || displaced.state === 'ended')
  if (heartbeatsPerUser === undefined || !addsOne) return
  // Lock the user's `quota` note by writing it. Otherwise two Hearts could count the user's heartbeats at the same
  // time, and each add one where the limit has room for only one.
  yield* setNote(turn.records, 'quota', userId, turn.now, turn.now + MINUTE)
  const search = { match: { column: 'userId', values: [userId] }, order: { column: 'position' } }
  if ((yield* turn.records.count('heartbeats', { ...search, limit: heartbeatsPerUser + 1 })) < heartbeatsPerUser) return
  const live = (yield* turn.records.findRows('heartbeats', search)).filter(({ state }) => state !== 'ended')
  if (live.length < heartbeatsPerUser) return
  if (clearingsOf(turn).unfinished.length && !(yield* hasUncleared(turn, userId, heartbeatsPerUser))) return
  throw new HeartError(
    'LIMIT_EXCEEDED',
    `User ${quote(userId)} has reached this Heart's limit of ${heartbeatsPerUser} heartbeats (heartbeatsPerUser). Cancel one first.`,
  )
}

/** Throws if `count` other heartbeats, whose ids start with `idPrefix`, have not ended. Replacing one is never refused. */
export function* checkLimit(
  turn: Turn,
  { id }: StoredHeartbeat,
  { idPrefix, count }: { idPrefix: string; count: number },
): Operation {
  yield* setNote(turn.records, 'quota', `prefix:${idPrefix}`, turn.now, turn.now + MINUTE)
  const rows = yield* turn.records.findRows('heartbeats', {
    order: { column: 'id', from: idPrefix, to: `${idPrefix}\u{10ffff}` },
  })
  const live = rows.filter(({ state }) => state !== 'ended')
  if (live.length < count || live.some((row) => row.id === id)) return
  throw new HeartError(
    'LIMIT_EXCEEDED',
    `There are ${live.length} such heartbeats, and the limit is ${count}. Cancel one first.`,
  )
}

/** Whether a user has `count` heartbeats that have not ended, and that no clearing is about to remove. */
function* hasUncleared(turn: Turn, userId: string, count: number): Operation<boolean> {
  let found = 0
  for (let from = 0, hasMore = true; hasMore && found < count; ) {
    // Only a record's `data` tells whether it is covered. That may be large, so the pages bypass the turn's cache.
    const page = yield* readRows(turn.records.transaction, {
      table: 'heartbeats',
      match: { column: 'userId', values: [userId] },
      order: { column: 'position', from },
      limit: MAX_BATCH,
    })
    const heartbeats = page.items.flatMap((row) => fromRow('heartbeats', row) ?? [])
    found += heartbeats.filter((heartbeat) => heartbeat.state !== 'ended' && !clearingOf(turn, heartbeat)).length
    from = Number(page.items.at(-1)?.position) + 1
    hasMore = page.hasMore
  }
  return found >= count
}
