// Whatever handlers do, these hold for the leases in the store. Requests come before polls in a turn, so a lease is
// bound by the definitions and holds of its own commit.
import type { StoredRun } from '../../../heart/records/stored.ts'
import { LONGEST_RATE_PERIOD } from '../settings.ts'
import { type Evidence, groupBy } from './evidence.ts'
import { definitionsBetween, LEVELS } from './levels.ts'

/** No run becomes `running` in a conversation that is taken, or beyond a `concurrency`. Lowering one stops no run. */
export function* runningRunsFit({ commits, leases }: Evidence) {
  const running = new Map<string, StoredRun>()
  for (const [index, commit] of commits.entries()) {
    for (const { after } of commit.runs) {
      if (after.state === 'running') running.set(after.id, after)
      else running.delete(after.id)
    }
    for (const { id } of commit.removed) running.delete(id)
    for (const { before, after } of commit.runs.filter((run) => run.after.state === 'running')) {
      const { id, job, conversationId, lease } = after
      const others = [...running.values()].filter((other) => other.id !== id)
      if (conversationId !== undefined && others.some((other) => other.conversationId === conversationId))
        yield `At step ${commit.step}, run ${id} is running beside another run of conversation ${conversationId}.`
      const isNew = leases.get(id + lease.token).granted === commit
      if (!isNew && before.state === 'running') continue
      // A lapsed lease is restored by a request, which may come before a deploy in the same commit.
      const definitions = (isNew ? [commit] : [commits[index - 1], commit]).map(({ jobs }) => jobs.get(job))
      for (const { name, keyOf, limitsOf } of LEVELS) {
        const isFull = (definition) =>
          others.filter((other) => other.job === job && keyOf(other, definition) === keyOf(after, definition)).length >=
          limitsOf(definition).concurrency
        if (definitions.every(isFull))
          yield `At step ${commit.step}, run ${id} is running beyond the concurrency of its ${name}.`
      }
    }
  }
}

/** An earlier lease counts if every definition since then has had the same key, and a rate whose period covers it. */
export function* leasesKeepToRates({ commits, leases, runs }: Evidence) {
  for (const [job, ofJob] of groupBy(leases.values(), (lease) => lease.job)) {
    for (const [index, { runId, granted }] of ofJob.entries()) {
      const recent = ofJob
        .slice(0, index)
        .filter((other) => granted.hurried - other.granted.hurried < LONGEST_RATE_PERIOD)
      for (const { name, keyOf, limitsOf } of LEVELS) {
        const { rate } = limitsOf(granted.jobs.get(job))
        if (!(recent.length >= rate?.limit)) continue
        const key = keyOf(runs.get(runId), granted.jobs.get(job))
        const counted = recent.filter((other) =>
          definitionsBetween(commits, job, other.granted.order, granted.order).every(
            (definition) =>
              keyOf(runs.get(other.runId), definition) === key &&
              granted.hurried - other.granted.hurried < Number(limitsOf(definition).rate?.every),
          ),
        )
        if (counted.length >= rate.limit)
          yield `At step ${granted.step}, run ${runId} was leased within ${rate.every} ms of ${counted.length} others of its ${name}.`
      }
    }
  }
}

/** A job is paused from when `pauseJob` is answered until `resumeJob` is, whatever is deployed meanwhile. */
export function* nothingStartsUnderAPause({ commits, leases, runs }: Evidence) {
  const grantedAt = groupBy(leases.values(), ({ granted }) => String(granted.order))
  const paused = new Set<string>()
  for (const { order, step, answered, jobs } of commits) {
    for (const { verb, id, ok } of answered) {
      if (ok === false || !/^(pause|resume)Job$/.test(verb)) continue
      if (ok ? verb === 'pauseJob' : jobs.get(id)?.paused) paused.add(id)
      else paused.delete(id)
    }
    for (const { runId } of grantedAt.get(String(order)) ?? [])
      if (paused.has(runs.get(runId).job)) yield `At step ${step}, run ${runId} of a paused job was leased.`
    for (const job of jobs.values())
      if (Boolean(job.paused) !== paused.has(job.id))
        return yield `At step ${step}, job ${job.id} was ${job.paused ? 'paused' : 'resumed'} without a request.`
  }
}

/** A hold of a key binds the runs that have that key when they are leased. */
export function* nothingStartsUnderAHold({ commits, leases, runs }: Evidence) {
  for (const ofJob of groupBy(leases.values(), (lease) => lease.job).values()) {
    for (const { runId, hold, settled, mayBeLifted } of ofJob.filter((lease) => lease.hold)) {
      const holder = runs.get(runId)
      const { keyOf } = LEVELS.find(({ name }) => name === hold.of)
      const keys = [commits[commits.indexOf(settled) - 1], settled].map(({ jobs }) =>
        keyOf(holder, jobs.get(holder.job)),
      )
      for (const { runId: otherId, granted } of ofJob) {
        if (granted.order >= mayBeLifted?.order) break
        const isHeld = granted.order >= settled.order && granted.hurried - settled.hurried < hold.until - settled.now
        if (isHeld && keys.every((key) => key === keyOf(runs.get(otherId), granted.jobs.get(holder.job))))
          yield `At step ${granted.step}, run ${otherId} was leased while run ${runId} held its ${hold.of}.`
      }
    }
  }
}
