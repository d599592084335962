import { validate } from '../../events/contract/errors.ts'
import type { JobDeclaration } from '../../events/contract/requests.ts'
import { name, SYSTEM_USER } from '../../events/contract/values.ts'
import { outsideActor } from '../access/authority.ts'
import type { StoredHeartbeat } from '../records/stored.ts'
import { lockHeartbeat } from '../state/cleared-records.ts'
import { removeHeartbeat } from '../state/heartbeat-removal.ts'
import { saveHeartbeat } from '../state/heartbeat-state.ts'
import { openingHoursOf } from '../timing/opening-hours.ts'
import { requireOpening } from '../timing/placement.ts'
import { seriesOf } from '../timing/series.ts'
import { lockNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import { BY_SYSTEM, type Turn } from '../transaction/turn.ts'
import { publish } from './schedule.ts'

interface Declaration {
  app: string
  version: number | undefined
  jobs: JobDeclaration[]
  /** For each job's name, the app that owned the job before this declaration. */
  owners: Map<string, string | undefined>
}

function heartbeatIdOf(app: string, job: string): string {
  return `${app}/${job}`
}

export function checkRecurringJobs(app: string, jobs: JobDeclaration[], now: number): void {
  for (const job of jobs) {
    if (!job.recurring) continue
    validate(name, heartbeatIdOf(app, job.name), "recurring job's id, <app>/<job>")
    const { recurrence } = job.recurring
    const first = seriesOf(recurrence).first(undefined, now)
    const hours = openingHoursOf(job.recurring)
    // An interval's times depend on when it began, which a declaration does not say.
    if (!('every' in recurrence)) requireOpening(job.recurring, first, hours)
  }
}

/** Makes an app's heartbeats match its recurring jobs: creates new ones, updates changed ones, and removes the rest. */
export function* reconcileRecurringJobs(turn: Turn, { app, version, jobs, owners }: Declaration): Operation {
  const recurring = jobs.filter((job) => job.recurring).map((job) => job.name)
  for (const job of (yield* lockNote(turn.records, 'app', app))?.recurring ?? []) {
    if (!recurring.includes(job)) yield* withdraw(turn, app, job, { movesOn: false })
  }
  for (const job of jobs) {
    const owner = owners.get(job.name)
    const inherited =
      owner === undefined || owner === app
        ? undefined
        : yield* withdraw(turn, owner, job.name, { movesOn: Boolean(job.recurring) })
    yield* write(turn, app, job, inherited)
  }
  yield* setNote(turn.records, 'app', app, { version, recurring })
}

/**
 * Removes the heartbeat of an app's recurring job, and returns it. With `movesOn`, another app is taking the job over
 * and will fire its overdue occurrences, so they are not recorded as skipped.
 */
function* withdraw(
  turn: Turn,
  app: string,
  job: string,
  { movesOn }: { movesOn: boolean },
): Operation<StoredHeartbeat | undefined> {
  const id = heartbeatIdOf(app, job)
  const stored = yield* lockHeartbeat(turn, id)
  if (stored?.declaredBy !== app) return undefined
  removeHeartbeat(
    turn,
    id,
    { stored: movesOn ? { ...stored, state: 'paused' } : stored, runs: yield* turn.openRuns.of(id) },
    BY_SYSTEM,
  )
  return stored
}

/**
 * Creates or updates the heartbeat of a recurring job. If the job has moved here from another app, `inherited` is that
 * app's heartbeat. The new heartbeat continues from its next due time, so that no occurrence fires twice.
 */
function* write(
  turn: Turn,
  app: string,
  { name: job, recurring: plan }: JobDeclaration,
  inherited?: StoredHeartbeat,
): Operation {
  if (!plan) return
  const id = heartbeatIdOf(app, job)
  const stored = yield* lockHeartbeat(turn, id)
  if (inherited) saveHeartbeat(turn, { ...inherited, id })
  const { runAt: _runAt, after: _after, ...declared } = stored?.plan ?? {}
  if (!inherited && stored?.declaredBy === app && JSON.stringify(declared) === JSON.stringify(plan)) {
    return saveHeartbeat(turn, Object.assign(stored, { keptSince: turn.now }))
  }
  yield* publish(turn, outsideActor(SYSTEM_USER, turn.now), {
    id,
    job,
    plan,
    scope: {},
    declaredBy: app,
    source: 'outside',
  })
}
