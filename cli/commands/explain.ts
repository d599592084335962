import { explain } from '../../events/client/paging.ts'
import { roughDuration } from '../../events/contract/duration-in-words.ts'
import { HeartError, quote } from '../../events/contract/errors.ts'
import type { HistoryEntry } from '../../events/contract/events.ts'
import type { Heartbeat } from '../../events/contract/records.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import type { Columns } from '../output/tables.ts'
import { print, printStderr } from '../output/terminal.ts'
import { relative, utc } from '../output/times.ts'
import { briefError, counted } from '../output/wording.ts'
import { withHeart } from '../runtime/with-heart.ts'
import { type LimitFlags, limitOf, printTables } from './listings.ts'

export function explainHeartbeat(id: string, flags: LimitFlags & { since?: Date }): Promise<void> {
  return withHeart(flags, async (client) => {
    const limit = limitOf(flags)
    const { heartbeat, history } = await explain(client, id, { since: flags.since, limit: limit + 1 })
    if (!heartbeat && !history.length) {
      const period = flags.since ? 'since then' : 'in the log'
      throw new HeartError(
        'NOT_FOUND',
        `There is no heartbeat ${quote(id)}, and no trace of one ${period}. Check the id with \`heart list\`. For a run, use \`heart show\`.`,
      )
    }
    if (!flags.json) await print([describeHeartbeat(id, heartbeat), ''])
    await printTables(columns, history.slice(-limit), flags)
    if (flags.json) return
    if (!history.length) printStderr('The log has nothing on it for this time.')
    if (history.length > limit) printStderr(`There are earlier entries than these ${limit}. Raise --limit to see them.`)
  })
}

function describeHeartbeat(id: string, heartbeat: Heartbeat | undefined): string {
  if (!heartbeat) return `Heartbeat ${quote(id)} is gone.`
  const { state, job, userId, recurrence, nextRunAt } = heartbeat
  const next = state === 'active' && nextRunAt ? ` Next due ${relative(nextRunAt)}.` : ''
  const headline = `Heartbeat ${quote(id)} ${state === 'ended' ? 'has' : 'is'} ${state}`
  return `${headline}: ${quote(job)} for ${quote(userId)}. ${recurrenceInWords(recurrence)}.${next}`
}

const columns: Columns<HistoryEntry> = {
  'TIME (UTC)': ({ at }) => utc(at),
  WHEN: ({ at }) => relative(at),
  'WHAT HAPPENED': (entry) => {
    // Every row is about the same heartbeat, so drop the leading `Heartbeat "id" was` from each message.
    const message = entry.message
      .replace(`Heartbeat ${quote(entry.heartbeatId ?? '')} `, '')
      .replace(/^(is|was|has) /, '')
    return entry.type === 'HeartbeatFired' ? `${message}; run ${entry.jobId} ${describeRunOutcome(entry.run)}` : message
  },
}

function describeRunOutcome({
  state,
  error,
  attempts = 0,
  startedAt,
  endedAt,
}: Extract<HistoryEntry, { run: unknown }>['run']): string {
  if (state === 'completed')
    return startedAt && endedAt ? `completed in ${roughDuration(endedAt.getTime() - startedAt.getTime())}` : 'completed'
  if (state === 'running') return `is running attempt ${attempts}`
  const outcome =
    {
      failed: 'failed',
      cancelled: 'was cancelled',
      pending: attempts ? 'waits for a retry' : 'waits for a worker',
    }[state] ?? `is ${state}`
  return `${outcome}${attempts ? ` after ${counted(attempts, 'attempt')}` : ''}${error ? `: ${briefError(error)}` : ''}`
}
