// This file is plain JavaScript and imports the built package, so that a killed worker restarts without compiling.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { appendFileSync, existsSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob, PermanentError } from '../../dist/index.js'
import { PER_USER, RATE } from './limits.mjs'

const folder = process.env.CHAOS_RECORDS
const file = openSync(join(folder, `${process.pid}.jsonl`), 'a')

/** Writes synchronously, so that SIGKILL cannot lose a buffered record. */
function record(type, key, runId, more) {
  appendFileSync(file, `${JSON.stringify({ type, key, runId, worker: process.pid, at: Date.now(), ...more })}\n`)
}

/**
 * Defines a job that records its start and its finish. By default the records' key is the job's input or, for a
 * recurrence, the heartbeat's id and the occurrence's time.
 */
function recorded({ work, keyOf = (input) => input, ...definition }) {
  return defineJob({
    ...definition,
    async run(context) {
      const key = keyOf(context.input) ?? `${context.heartbeatId}@${context.scheduledFor.getTime()}`
      const about = { job: definition.name, userId: context.userId, since: Date.now() }
      record('started', key, context.id, about)
      await work(context, key)
      record('finished', key, context.id, about)
    },
  })
}

export const leaf = recorded({ name: 'leaf', work: () => sleep(10) })

export const pulse = recorded({ name: 'pulse', every: 500, work: () => sleep(10) })

export const limited = recorded({
  name: 'limited',
  priority: 5,
  rate: RATE,
  per: { concurrency: PER_USER },
  work: () => sleep(30),
})

export const alert = recorded({
  name: 'alert',
  priority: 10,
  keyOf: ({ runId }) => `alert of ${runId}`,
  work: () => sleep(10),
})

/** It records nothing. The producer expects its alert instead, so a missing one is lost, and a second one is doubled. */
export const doomed = defineJob({
  name: 'doomed',
  priority: 1,
  onFailure: alert,
  run: () => Promise.reject(new PermanentError('This job always fails.')),
})

export const parent = recorded({
  name: 'parent',
  orchestrator: true,
  // `enqueue` throws during an outage, so retry quickly: the default backoff of ten seconds is too slow for a round.
  retry: { attempts: 30, backoff: 50 },
  async work({ enqueue }, key) {
    for (const child of [`${key}/1`, `${key}/2`]) {
      record('acknowledged', child, await enqueue(leaf, child))
      await sleep(50)
    }
  },
})

/** A run with steps, a sleep, two messages and a child. It records each step that really runs, and all that it is given. */
export const saga = recorded({
  name: 'saga',
  orchestrator: true,
  retry: { attempts: 30, backoff: 50 },
  async work(context, key) {
    const see = (name, value) => record('seen', `${key}/${name}`, undefined, { value })
    async function step(name) {
      const result = await context.step(name, () => {
        record('stepped', `${key}/${name}`)
        return sleep(20, randomUUID())
      })
      see(name, result)
    }
    await step('first')
    await context.sleep('nap', 50)
    await Promise.all([step('left'), step('right')])
    for (const name of ['message 1', 'message 2']) see(name, (await context.receive('note')).data)
    // A call that meets an outage throws, and is made again by the next attempt.
    await context.call('child', leaf, `${key}/child`)
    record('acknowledged', `${key}/child`)
    await step('last')
  },
})

/**
 * The first execution waits until its worker has been frozen and resumed (SIGCONT), then tries to enqueue with the
 * lease that it lost meanwhile. Later executions return at once.
 */
export const sleeper = recorded({
  name: 'sleeper',
  orchestrator: true,
  async work({ id, enqueue }, key) {
    const marker = join(folder, `${id}.asleep`)
    if (existsSync(marker)) return
    writeFileSync(marker, '')
    const thawed = once(process, 'SIGCONT')
    record('asleep', key, id)
    await thawed
    const child = `${key}/stale`
    const runId = await enqueue(leaf, child).catch(() => undefined)
    record('stale', child, runId)
  },
})
