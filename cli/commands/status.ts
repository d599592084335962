import { roughDuration } from '../../events/contract/duration-in-words.ts'
import { quote } from '../../events/contract/errors.ts'
import { COUNT_CAP, type Status } from '../../events/contract/status.ts'
import { blockerInWords } from '../../stethoscope/blocker-in-words.ts'
import { type Concern, concernsOf } from '../../stethoscope/concerns.ts'
import { type Columns, formatFields, formatTable } from '../output/tables.ts'
import { printResult } from '../output/terminal.ts'
import { relative } from '../output/times.ts'
import { counted } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/with-heart.ts'

export function status(flags: SessionFlags): Promise<void> {
  return withHeart(flags, async (client) => {
    const found = await client.call('admin.status', {})
    await printResult(flags, [found], () => statusLines(found))
  })
}

/** Formats a count. The Heart stops counting at `COUNT_CAP`, so a count that reached the cap gets a "+". */
function cappedCount(count: number): string {
  return `${count.toLocaleString('en')}${count >= COUNT_CAP ? '+' : ''}`
}

/** The text that `heart status` prints: what needs attention, then the totals, then the tables. */
export function statusLines(found: Status): string[] {
  const { heartbeats, runs } = found
  const { active, paused, ended } = heartbeats
  const { pending, running, failed } = runs
  const concerns = concernsOf(found).map(describeConcern)
  return [
    ...(concerns.length
      ? ['Needs attention:', ...concerns.map((text) => `  - ${text}`)]
      : ['Nothing needs attention.']),
    '',
    ...formatFields({
      Heartbeats: `${cappedCount(active)} active, ${cappedCount(paused)} paused, ${cappedCount(ended)} ended`,
      Firing: heartbeats.lateness > 0 ? `${roughDuration(heartbeats.lateness)} behind` : 'on time',
      Runs: `${cappedCount(pending)} pending, ${cappedCount(running)} running, ${cappedCount(failed)} failed`,
    }),
    ...tablesOf(found),
  ]
}

function describeConcern(concern: Concern): string {
  switch (concern.kind) {
    case 'no-heart':
      return 'No Heart is running, so nothing fires.'
    case 'firing-behind':
      return `A due heartbeat has waited ${roughDuration(concern.lateness)} to fire.`
    case 'refused':
      return `The last hour had ${counted(concern.count, 'refused fire')}. The Heart's log names each: heart explain ID`
    case 'failed':
      return `${counted(concern.count, 'run', cappedCount)} failed: heart runs --state failed`
    case 'paused':
      return `${counted(concern.count, 'heartbeat', cappedCount)} paused: heart list --state paused`
    case 'job': {
      const { name, served, paused, backlog, lateness, blockedBy } = concern
      const waiting = backlog
        ? `: ${counted(backlog, 'run', cappedCount)} waiting, for up to ${roughDuration(lateness)}.`
        : '.'
      if (!served) return `No worker serves ${quote(name)}${waiting}`
      if (paused) return `The job ${quote(name)} is paused${waiting}`
      if (!blockedBy || blockedBy.reason === 'worker') return `The workers of ${quote(name)} are behind${waiting}`
      return `Runs of ${quote(name)} wait for ${blockerInWords(blockedBy)}${waiting}`
    }
    case 'sink': {
      const { name, attached, lag } = concern
      return `The sink ${quote(name)} ${attached ? '' : 'is not attached, and '}is ${counted(lag, 'event')} behind.`
    }
  }
}

function section<Row>(rows: Row[], columns: Columns<Row>): string[] {
  return rows.length ? ['', ...formatTable(columns, rows)] : []
}

function tablesOf({ now, hearts, workers, jobs, sinks }: Status): string[] {
  const seen = ({ seenAt }: { seenAt: Date }): string => relative(seenAt, now)
  return [
    ...section(hearts, {
      HEART: ({ id }) => id,
      HOST: ({ host }) => host,
      STARTED: ({ startedAt }) => relative(startedAt, now),
      SEEN: seen,
    }),
    ...section(workers, {
      WORKER: ({ id }) => id,
      HOST: ({ host }) => host,
      APP: ({ app }) => app,
      CONCURRENCY: ({ concurrency }) => String(concurrency),
      SEEN: seen,
      ...(workers.some(({ abandoned }) => abandoned) && {
        'ABANDONED HANDLERS': ({ abandoned = 0 }) => String(abandoned),
      }),
    }),
    ...section(jobs, {
      JOB: ({ name }) => name,
      APP: ({ app }) => app,
      SERVED: ({ served }) => (served ? 'yes' : 'no'),
      BACKLOG: ({ backlog }) => cappedCount(backlog),
      'LONGEST WAIT': ({ backlog, lateness }) => (backlog ? roughDuration(lateness) : undefined),
    }),
    ...section(sinks, {
      SINK: ({ name }) => name,
      ATTACHED: ({ attached }) => (attached ? 'yes' : 'no'),
      BEHIND: ({ lag }) => counted(lag, 'event'),
    }),
  ]
}
