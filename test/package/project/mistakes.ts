// Each mistake must be a compile error, and the right call beside it must not be. Only compiled, never run.

import {
  defineJob,
  type JobDispatcher,
  type OnFailureInput,
  type PerKey,
  type Rate,
  Recurrence,
  RetryAfter,
  ScheduleHeartbeat,
} from 'heart-scheduler'
import { z } from 'zod'

declare const dispatcher: JobDispatcher
const digest = defineJob({ name: 'digest', input: z.object({ lang: z.enum(['en', 'fr']) }), run() {} })
const soon = { id: 'digest', job: digest, after: '10m' } as const

dispatcher.enqueue(digest, { lang: 'fr' })
// @ts-expect-error A wrong input
dispatcher.enqueue(digest, { lang: 7 })
// @ts-expect-error A missing input
dispatcher.enqueue(digest)

digest.enqueue({ lang: 'fr' })
// @ts-expect-error A wrong input
digest.enqueue({ lang: 'de' })
// @ts-expect-error A missing input
digest.enqueue()

dispatcher.scheduleHeartbeat(new ScheduleHeartbeat({ ...soon, input: { lang: 'fr' } }), 'ann')
// @ts-expect-error A wrong input
new ScheduleHeartbeat({ ...soon, input: { lang: 7 } })
// @ts-expect-error A missing input
new ScheduleHeartbeat(soon)

dispatcher.scheduleHeartbeat({ ...soon, input: { lang: 'fr' } }, 'ann')
dispatcher.scheduleHeartbeat({ ...soon, job: 'known-only-by-name', input: { lang: 7 } }, 'ann')
// @ts-expect-error A wrong input
dispatcher.scheduleHeartbeat({ ...soon, input: { lang: 7 } }, 'ann')
// @ts-expect-error A missing input
dispatcher.scheduleHeartbeat(soon, 'ann')

for (const after of [250, '90s', '10m', '2 hours', '7d'] as const) digest.enqueue({ lang: 'fr' }, { after })
// @ts-expect-error No duration
digest.enqueue({ lang: 'fr' }, { after: 'tomorrow' })
// @ts-expect-error No duration
new ScheduleHeartbeat({ ...soon, input: { lang: 'fr' }, after: 'tomorrow' })
// @ts-expect-error No duration
dispatcher.scheduleHeartbeat({ ...soon, input: { lang: 'fr' }, after: 'tomorrow' }, 'ann')
// @ts-expect-error No duration
Recurrence.FixedInterval('tomorrow')
// @ts-expect-error No duration
defineJob({ name: 'purge', every: 'tomorrow', run() {} })

/** It names itself in its own `run`, and is still checked there. */
const countDown = defineJob({
  name: 'countDown',
  input: z.object({ left: z.number() }),
  orchestrator: true,
  async run({ input, enqueue, publish, reschedule }) {
    const next = { left: input.left - 1 }
    await countDown.enqueue(next)
    await enqueue(countDown, next)
    await publish(new ScheduleHeartbeat({ id: 'next', job: countDown, input: next, after: '1s' }))
    await reschedule({ after: '1s', input: next })
    // @ts-expect-error A wrong input
    await countDown.enqueue({ left: 'none' })
    // @ts-expect-error A wrong input
    await enqueue(countDown, { left: 'none' })
    // @ts-expect-error A wrong input
    await reschedule({ after: '1s', input: { left: 'none' } })
    // @ts-expect-error No duration
    await reschedule({ after: 'tomorrow' })
    // @ts-expect-error No such field
    console.log(input.right)
  },
})

/** It is given text, and runs with a `Date`. */
const archive = defineJob({
  name: 'archive',
  input: z.iso.datetime().transform((text) => new Date(text)),
  run: ({ input }) => input.getTime(),
})
archive.enqueue('2027-01-04T08:00:00Z')
// @ts-expect-error What `run` gets is not what is given
archive.enqueue(new Date())

const purge = defineJob({ name: 'purge', every: '1h', run: ({ log }) => log.info('Purged') })
const report = defineJob({ name: 'report', cron: '0 3 * * *', timeZone: 'Europe/Paris', run: ({ id }) => id })
// @ts-expect-error A recurring job has no `enqueue`
purge.enqueue()
// @ts-expect-error Nor is it enqueued by another route
dispatcher.enqueue(report)
// @ts-expect-error It takes no input
defineJob({ name: 'purge', every: '1h', input: z.string(), run() {} })

const rate: Rate = { limit: 10, every: '1s' }
const per: PerKey = { key: { scope: 'tenant' }, concurrency: 2, rate }
const alert = defineJob({ name: 'alert', input: z.custom<OnFailureInput>(), run: ({ input }) => input.error.message })
defineJob({ name: 'deliver', rate, per, retry: { maxBackoff: '1h', jitter: 0.5 }, onFailure: alert, run() {} })
defineJob({ name: 'sweep', every: '1h', onFailure: 'alert', run() {} })
// @ts-expect-error A recurring job cannot be enqueued
defineJob({ name: 'deliver', onFailure: purge, run() {} })
// @ts-expect-error A job, and not a callback
defineJob({ name: 'deliver', onFailure() {}, run() {} })
// @ts-expect-error No duration
defineJob({ name: 'deliver', rate: { limit: 10, every: 'often' }, run() {} })

for (const when of [250, '30s', new Date()]) new RetryAfter(when, { hold: 'key' })
// @ts-expect-error No such hold
new RetryAfter('30s', { hold: 'user' })
