import { allHeartbeats, allRuns } from '../../events/client/paging.ts'
import type { Heartbeat, Run } from '../../events/contract/records.ts'
import type { RunFilter } from '../../events/contract/requests.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import { displayTimeOf } from '../output/details.ts'
import { type Columns, formatTable } from '../output/tables.ts'
import { printResult, printStderr } from '../output/terminal.ts'
import { relative } from '../output/times.ts'
import { briefError } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/with-heart.ts'

/** Aligning a table needs all its rows in memory, so a long listing is printed as several tables of this size. */
const ROWS_PER_TABLE = 200

export interface LimitFlags extends SessionFlags {
  limit?: number
}

interface FilterFlags<State> extends LimitFlags {
  user?: string
  job?: string
  state?: State
  heartbeat?: string
  workflow?: string
}

/** The most rows to print: `--limit` if given, otherwise 50, or every row with `--json`. */
export function limitOf({ limit, json }: LimitFlags): number {
  return limit ?? (json ? Number.POSITIVE_INFINITY : 50)
}

function commonFilterOf({ user, job, heartbeat, workflow }: FilterFlags<unknown>): Omit<RunFilter, 'state'> {
  return { userId: user, job, heartbeatId: heartbeat, workflowId: workflow }
}

const heartbeatColumns: Columns<Heartbeat> = {
  ID: ({ id }) => id,
  JOB: ({ job }) => job,
  USER: ({ userId }) => userId,
  STATE: ({ state }) => state,
  NEXT: ({ state, nextRunAt }) => (state === 'active' && nextRunAt ? relative(nextRunAt) : undefined),
  SCHEDULE: ({ recurrence }) => recurrenceInWords(recurrence),
}

const runColumns: Columns<Run> = {
  RUN: ({ id }) => id,
  JOB: ({ job }) => job,
  USER: ({ userId }) => userId,
  HEARTBEAT: ({ heartbeatId }) => heartbeatId,
  STATE: ({ state }) => state,
  WHEN: (run) =>
    `${run.waiting ? 'began to wait ' : run.state === 'pending' ? 'due ' : ''}${relative(displayTimeOf(run))}`,
  ATTEMPTS: ({ attempts }) => String(attempts),
  ERROR: ({ error }) => briefError(error),
}

export function listHeartbeats(flags: FilterFlags<Heartbeat['state']> & { prefix?: string }): Promise<void> {
  const filter = { ...commonFilterOf(flags), state: flags.state, idPrefix: flags.prefix }
  return withHeart(flags, (client) =>
    printListing('heartbeats', allHeartbeats(client, filter), heartbeatColumns, flags),
  )
}

export function listRuns(flags: FilterFlags<Run['state']> & { oldestFirst?: boolean }): Promise<void> {
  const filter = { ...commonFilterOf(flags), state: flags.state, newestFirst: !flags.oldestFirst }
  return withHeart(flags, (client) => printListing('runs', allRuns(client, filter), runColumns, flags))
}

/** Prints rows as JSON lines with `--json`, and otherwise as tables of at most `ROWS_PER_TABLE` rows. */
export function printTables<Row>(columns: Columns<Row>, rows: Row[], flags: SessionFlags): Promise<void> {
  const starts = Array.from({ length: Math.ceil(rows.length / ROWS_PER_TABLE) }, (_, index) => index * ROWS_PER_TABLE)
  return printResult(flags, rows, () =>
    starts.flatMap((start) => formatTable(columns, rows.slice(start, start + ROWS_PER_TABLE))),
  )
}

async function printListing<Row>(
  noun: string,
  rows: AsyncIterable<Row>,
  columns: Columns<Row>,
  flags: LimitFlags,
): Promise<void> {
  const limit = limitOf(flags)
  const page: Row[] = []
  let count = 0
  for await (const row of rows) {
    if (++count > limit) break
    if (page.push(row) === ROWS_PER_TABLE) await printTables(columns, page.splice(0), flags)
  }
  await printTables(columns, page, flags)
  if (flags.json) return
  if (count === 0) printStderr(`No ${noun} found.`)
  if (count > limit) printStderr(`There are more than these ${limit}. Filter them, or raise --limit.`)
}
