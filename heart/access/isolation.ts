import { HeartError, quote } from '../../events/contract/errors.ts'
import { leaseLost } from '../../events/contract/refusals.ts'
import type { Scope } from '../../events/contract/values.ts'
import type { StoredRun } from '../records/stored.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// The Heart's `isolateUsers` option. With `true`, a run changes only its own user's records. With `'strict'`, it also
// reads only those, and only if their scope agrees with its own.

export interface Owned {
  userId: string
  scope: Scope
}

/** Who makes a request: a user, and the run if it comes from inside one. */
interface Asker {
  userId: string
  run?: StoredRun
}

/** Whether the sender of a query may see a record. */
export type Visibility = (record: Owned) => boolean

/** Whether a record has the run's user, and no scope key with another value than the run's. */
function isWithinBounds(run: StoredRun, { userId, scope }: Owned): boolean {
  const agrees = ([key, value]: [string, string]): boolean => !Object.hasOwn(scope, key) || scope[key] === value
  return userId === run.userId && Object.entries(run.scope).every(agrees)
}

export function mayChange({ settings: { isolateUsers } }: Turn, { run }: Asker, record: Owned): boolean {
  if (!isolateUsers || !run) return true
  return isolateUsers === 'strict' ? isWithinBounds(run, record) : record.userId === run.userId
}

/** Throws if isolation keeps the actor from changing a record. `what` names the record in the message. */
export function requireOwnership(turn: Turn, actor: Asker, record: Owned | undefined, what: string): void {
  if (!record || mayChange(turn, actor, record)) return
  const whose = record.userId === actor.userId ? "this run's scope" : `user ${quote(actor.userId)}`
  throw new HeartError(
    'FORBIDDEN',
    `${what} does not belong to ${whose}, and this Heart isolates users. Use an id of your own.`,
  )
}

/** The run whose reads are restricted, if a query comes from inside the run `runId` and isolation is strict. */
export function* restrictedReader(turn: Turn, runId: string | undefined): Operation<StoredRun | undefined> {
  if (runId === undefined || turn.settings.isolateUsers !== 'strict') return undefined
  const run = yield* turn.records.read('runs', runId)
  if (!run) throw leaseLost(runId)
  return run
}

export function visibilityFor(reader: StoredRun | undefined): Visibility {
  return (record) => !reader || isWithinBounds(reader, record)
}

/** Refuses a request that would reach past a run's bounds whatever it names. */
export function beyondBounds(action: string): HeartError {
  return new HeartError(
    'FORBIDDEN',
    `This run may not ${action}, because this Heart keeps each run to its own user and scope. Make the request outside any run.`,
  )
}
