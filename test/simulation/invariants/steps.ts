import { isDeepStrictEqual } from 'node:util'
import { keyText } from '../../../events/contract/journal.ts'
import { SECOND } from '../../../events/contract/time.ts'
import type { StoredRun } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'
import { FAILED, type SagaExecution, SPEND } from '../saga.ts'
import { isTroubled, LATENCY } from './contact.ts'
import { type Evidence, groupBy } from './evidence.ts'

function sagasByRun({ history }: Evidence): Map<string, SagaExecution[]> {
  return groupBy(history.sagas, ({ execution }) => execution.runId)
}

/** By run id, the entries of its journal, each with the commit that appended it. */
function journalsOf({ commits }: Evidence) {
  const entries = commits.flatMap((commit) => commit.entries.map((one) => ({ ...one, commit })))
  return groupBy(entries, ({ runId }) => runId)
}

/**
 * No step is saved twice, no child is made twice, and a step does not start once it has been saved. A handler whose lease
 * has expired may start one, since it may not know that yet, but it cannot save it.
 */
export function* savedStepsStaySaved(evidence: Evidence) {
  const { leases, runs } = evidence
  const sagas = sagasByRun(evidence)
  for (const [runId, journal] of journalsOf(evidence)) {
    const saved = journal.filter(({ entry }) => entry.type === 'stepEnded')
    for (const [key, [, second]] of groupBy(saved, ({ entry }) => keyText(entry)))
      if (second) yield `Run ${runId} saved step ${key} twice.`
    for (const { execution, steps } of sagas.get(runId) ?? []) {
      const [expiry] = leases.get(runId + execution.lease).expiries
      for (const { name, started } of steps) {
        const wasSaved = saved.some(({ entry, commit }) => entry.name === name && commit.order < started.order)
        if (wasSaved && !(expiry?.at.order < started.order))
          yield `Run ${runId} had saved ${name}, and ran it again at step ${started.step}.`
      }
    }
  }
  const called = [...runs.values()].filter(({ isCalled }) => isCalled)
  for (const [tag, [, second]] of groupBy(called, ({ input }) => input.tag))
    if (second) yield `There are two of ${tag}.`
}

/** What an execution saw for certain. A failure at the end has not been saved, so the next execution may see otherwise. */
function trailOf({ seen }: SagaExecution): SagaExecution['seen'] {
  return seen.at(-1)?.outcome === FAILED ? seen.slice(0, -1) : seen
}

function longestTrail(executions: SagaExecution[]): SagaExecution['seen'] {
  return executions.map(trailOf).reduce((longest, trail) => (trail.length > longest.length ? trail : longest))
}

export function* replaysAgree(evidence: Evidence) {
  for (const [runId, executions] of sagasByRun(evidence)) {
    const longest = longestTrail(executions)
    for (const trail of executions.map(trailOf))
      if (!isDeepStrictEqual(trail, longest.slice(0, trail.length)))
        yield `Run ${runId} saw ${JSON.stringify(trail)} in one execution, and ${JSON.stringify(longest)} in another.`
  }
}

/** The messages that a commit may have accepted. `isCertain` is unset if its reply is not known. */
function sentIn({ answered, order }: Commit) {
  return answered
    .filter(({ verb, ok, reply }) => verb === 'send' && ok !== false && reply?.outcome !== 'ended')
    .map(({ id, data, ok, receipt }, index) => ({ runId: id, tag: data, isCertain: ok, order, receipt, index }))
}

/** Two senders whose messages share a commit have no order. */
function precedes(a: ReturnType<typeof sentIn>[number], b: typeof a): boolean {
  return a.order < b.order || (a.order === b.order && a.receipt === b.receipt && a.index < b.index)
}

/** A run receives the first of the messages that were accepted for it, in the order of their commits. */
export function* messagesArriveOnceAndInOrder(evidence: Evidence) {
  const sent = groupBy(evidence.commits.flatMap(sentIn), ({ runId }) => runId)
  for (const [runId, executions] of sagasByRun(evidence)) {
    const received = longestTrail(executions).flatMap(({ what, outcome }) =>
      what === 'receive' && outcome !== 'timeout' ? outcome : [],
    )
    const copies = groupBy(sent.get(runId) ?? [], ({ tag }) => tag)
    const certain = [...copies].flatMap(([, [first]]) => (first.isCertain ? first : []))
    const overtakes = (tag: string, place: number) => {
      const own = certain.find((one) => one.tag === tag)
      return own && certain.some((other) => precedes(other, own) && !received.slice(0, place).includes(other.tag))
    }
    if (
      new Set(received).size < received.length ||
      received.some((tag) => !copies.has(tag)) ||
      received.some(overtakes)
    )
      yield `Run ${runId} was sent ${[...copies.keys()].join(', ')}, and received ${received.join(', ')}.`
  }
}

/** No commit leaves a run waiting for a child that has ended or a message that has come, or long past its deadline. */
export function* nothingIsLeftAsleep({ commits, history, runs: finalRuns }: Evidence) {
  const runs = new Map<string, StoredRun>()
  const unread = new Map<string, Set<string>>()
  const received = new Set<string>()
  const reported = new Set<string>()
  /** By run id, the elapsed time at which a commit first saw one of its deadlines passed. */
  const overdueSince = new Map<string, number>()
  const complaintAbout = ({ id, waits, suspended }: StoredRun, { now, elapsed }: Commit) => {
    if (!waits?.length) return suspended && 'is suspended, and waits for nothing'
    if (waits.some(({ runId }) => runId && !/pending|running/.test(runs.get(runId).state)))
      return finalRuns.get(id).state !== 'cancelled' && 'waits for a child that has ended'
    if (waits.some(({ names }) => names) && [...(unread.get(id) ?? [])].some((tag) => !received.has(id + tag)))
      return 'waits for a message, and has one unread'
    if (!suspended || !waits.some(({ until }) => until <= now)) return void overdueSince.delete(id)
    const since = overdueSince.get(id) ?? elapsed
    overdueSince.set(id, since)
    const isCalm = !isTroubled(history, undefined, since, elapsed, SECOND)
    return isCalm && elapsed - since > SECOND + LATENCY && 'is past its deadline'
  }
  for (const commit of commits) {
    for (const { after } of commit.runs) runs.set(after.id, after)
    for (const { runId, tag, isCertain } of sentIn(commit))
      if (isCertain) unread.set(runId, (unread.get(runId) ?? new Set<string>()).add(tag))
    for (const { runId, entry } of commit.entries) if (entry.result?.data) received.add(runId + entry.result.data)
    for (const run of runs.values()) {
      const complaint = /pending|running/.test(run.state) && !reported.has(run.id) && complaintAbout(run, commit)
      if (complaint) reported.add(run.id)
      if (complaint) yield `At step ${commit.step}, run ${run.id} ${complaint}.`
    }
  }
}

/**
 * Inside a step, each acknowledged `spend` counts once. Outside, it counts at least once, and never again for an execution
 * that was leased after the run had saved anything that follows it.
 */
export function* spendingAddsUp(evidence: Evidence) {
  const { leases, runs, workflows } = evidence
  const journals = journalsOf(evidence)
  for (const [runId, executions] of sagasByRun(evidence)) {
    const { workflowId, state } = runs.get(runId)
    if (state === 'cancelled') continue
    const cost = workflows.find(({ id }) => id === workflowId)?.spent.cost ?? 0
    const counted = { inside: Math.floor(cost / SPEND.inside), outside: cost % SPEND.inside }
    const wentOn = journals.get(runId)?.find(({ entry }) => /nap|racer/.test(entry.name))?.commit
    const spends = (place: string, of = executions) =>
      of.flatMap((one) => one.spends.filter((spend) => spend.place === place))
    const acknowledged = (place: string) => spends(place).filter(({ isAcknowledged }) => isAcknowledged).length
    const early = executions.filter(
      ({ execution }) => !(leases.get(runId + execution.lease).granted.order > wentOn?.order),
    )
    const bounds = {
      inside: [acknowledged('inside'), spends('inside').length],
      outside: [Math.min(1, acknowledged('outside')), spends('outside', early).length],
    }
    for (const [place, [least, most]] of Object.entries(bounds))
      if (counted[place] < least || counted[place] > most)
        yield `Run ${runId} spent ${counted[place]} times ${place} a step, and not ${least} to ${most}.`
  }
}
