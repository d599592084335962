import type { Commit } from '../database.ts'
import type { History, Poll } from '../history.ts'
import type { Host } from '../timeline.ts'

/** One lease on one run, as the store's commits show it. */
export interface Lease {
  runId: string
  job: string
  token: string
  worker: Host
  poll: Poll
  /** The worker's next poll. */
  nextPoll: Poll | undefined
  granted: Commit
  /** The commit from which the worker may start the run: the grant, unless the run has lost a lease before. */
  confirmed?: Commit
  /** The commit that accepted the worker's report that the handler had started. Only a run with a rate has one. */
  startReported?: Commit
  /** The commit that last set the expiry: the grant or a renewal. */
  extended: Commit
  /** Each time that the Heart took the lease back because it had run out. A renewal may restore it after that. */
  expiries: { at: Commit; extended: Commit; charged: boolean }[]
  /** The first commit that answered a report of the attempt's outcome, whether or not it accepted it. */
  reported?: Commit
  /** The first commit that accepted such a report. */
  settled?: Commit
  /** The hold that the accepted report asked for. */
  hold?: { of: 'key' | 'job'; until: number }
  /** The first commit that may have lifted that hold, and the first that surely did. */
  mayBeLifted?: Commit
  lifted?: Commit
}

/** Every lease in the order of granting, keyed by the run's id followed by the token. */
export function leasesOf(commits: Commit[], history: History): Map<string, Lease> {
  const leases = new Map<string, Lease>()
  for (const commit of commits) {
    for (const { verb, run, ok, retry } of commit.answered) {
      if (verb === 'started' && ok !== false) leases.get(run.id + run.lease).startReported ??= commit
      const lease = verb === 'settle' && leases.get(run.id + run.lease)
      if (lease) lease.reported ??= commit
      if (!lease || !ok || lease.settled) continue
      lease.settled = commit
      if (retry?.hold)
        lease.hold = { of: retry.hold, until: retry.runAt ? Date.parse(retry.runAt) : commit.now + retry.after }
    }
    for (const { id, liftHolds, ok } of commit.answered) {
      for (const lease of liftHolds && ok !== false ? leases.values() : []) {
        if (!lease.hold || lease.job !== id) continue
        lease.mayBeLifted ??= commit
        if (ok && lease.settled !== commit) lease.lifted ??= commit
      }
    }
    for (const { before, after } of commit.runs) {
      const { id: runId, lease: terms, losses = 0 } = after
      const held = before?.lease && leases.get(runId + before.lease.token)
      const isKept = held && held.token === terms?.token
      if (held && !isKept && !held.settled && commit.now >= before.lease.expiresAt)
        held.expiries.push({ at: commit, extended: held.extended, charged: losses > (before.losses ?? 0) })
      if (!terms) continue
      const [poll, nextPoll] = [0, 1].map((later) => history.polls.get(`${terms.worker}/${terms.poll + later}`))
      const lease = leases.get(runId + terms.token) ?? {
        runId,
        job: after.job,
        worker: poll.worker,
        poll,
        nextPoll,
        token: terms.token,
        granted: commit,
        extended: commit,
        expiries: [],
      }
      if (!isKept || terms.expiresAt !== before.lease.expiresAt) lease.extended = commit
      if (!terms.unconfirmed) lease.confirmed ??= commit
      leases.set(runId + terms.token, lease)
    }
  }
  return leases
}
