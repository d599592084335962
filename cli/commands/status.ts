import { quote } from '../../events/contract/errors.ts'
import { COUNT_CAP, type Status } from '../../events/contract/status.ts'
import { type Concern, concernsOf } from '../../stethoscope/concerns.ts'
import { type Columns, fieldsOf, tableOf } from '../output/tables.ts'
import { present } from '../output/terminal.ts'
import { relative, roughly } from '../output/times.ts'
import { counted } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/session.ts'

export function status(flags: SessionFlags): Promise<void> {
  return withHeart(flags, async (client) => {
    const found = await client.call('admin.status', {})
    await present(flags, [found], () => statusLines(found))
  })
}

function capped(count: number): string {
  return `${count.toLocaleString('en')}${count >= COUNT_CAP ? '+' : ''}`
}

export function statusLines(found: Status): string[] {
  const { heartbeats, runs } = found
  const concerns = concernsOf(found).map(wordsFor)
  return [
    ...(concerns.length
      ? ['Needs attention:', ...concerns.map((text) => `  - ${text}`)]
      : ['Nothing needs attention.']),
    '',
    ...fieldsOf({
      Heartbeats: `${capped(heartbeats.active)} active, ${capped(heartbeats.paused)} paused, ${capped(heartbeats.ended)} ended`,
      Firing: heartbeats.lateness > 0 ? `${roughly(heartbeats.lateness)} behind` : 'on time',
      Runs: `${capped(runs.pending)} pending, ${capped(runs.running)} running, ${capped(runs.failed)} failed`,
    }),
    ...tablesOf(found),
  ]
}

function wordsFor(concern: Concern): string {
  switch (concern.kind) {
    case 'no-heart':
      return 'No Heart is running, so nothing fires.'
    case 'firing-behind':
      return `A due heartbeat has waited ${roughly(concern.lateness)} to fire.`
    case 'refused':
      return `The last hour had ${counted(concern.count, 'refused fire')}. The Heart's log names each: heart explain ID`
    case 'failed':
      return `${counted(concern.count, 'run', capped)} failed: heart runs --state failed`
    case 'paused':
      return `${counted(concern.count, 'heartbeat', capped)} paused: heart list --state paused`
    case 'job': {
      const { name, served, backlog, lateness } = concern
      const waiting = backlog ? `: ${counted(backlog, 'run', capped)} waiting, for up to ${roughly(lateness)}.` : '.'
      return served ? `The workers of ${quote(name)} are behind${waiting}` : `No worker serves ${quote(name)}${waiting}`
    }
    case 'sink':
      return `The sink ${quote(concern.name)} ${concern.attached ? '' : 'is not attached, and '}is ${counted(concern.lag, 'event')} behind.`
  }
}

function section<Row>(rows: Row[], columns: Columns<Row>): string[] {
  return rows.length ? ['', ...tableOf(columns, rows)] : []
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
    }),
    ...section(jobs, {
      JOB: ({ name }) => name,
      APP: ({ app }) => app,
      SERVED: ({ served }) => (served ? 'yes' : 'no'),
      BACKLOG: ({ backlog }) => capped(backlog),
      'LONGEST WAIT': ({ backlog, lateness }) => (backlog ? roughly(lateness) : undefined),
    }),
    ...section(sinks, {
      SINK: ({ name }) => name,
      ATTACHED: ({ attached }) => (attached ? 'yes' : 'no'),
      BEHIND: ({ lag }) => counted(lag, 'event'),
    }),
  ]
}
