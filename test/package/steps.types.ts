// Only compiled, never run.

import type Database from 'better-sqlite3'
import { defineJob, type Job, type JobDispatcher, type Message, type Middleware, RunFailed } from 'heart-scheduler'
import { tracing } from 'heart-scheduler/otel'
import * as v from 'valibot'
import { z } from 'zod'

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
/** `exactly<T>()(value, true)` compiles only if the value's type is `T`: no wider, no narrower, and not `any`. */
declare function exactly<Expected>(): <Actual>(value: Actual, same: Same<Actual, Expected>) => void
declare const dispatcher: JobDispatcher
declare const tx: Database.Database

const name = 'job'
const count = defineJob({ name, input: z.string(), output: z.number(), run: ({ input }) => input.length })
const dated = defineJob({ name, output: z.object({ at: z.date() }), run: async () => ({ at: new Date() }) })
const parsed = defineJob({ name, output: v.pipe(v.string(), v.transform(Number)), run: () => '7' })
const plain = defineJob({ name, run: () => 'unused' })
// @ts-expect-error The handler returns what the output does not take
defineJob({ name, output: z.number(), run: async () => 'seven' })

defineJob({
  name,
  async run({ step, sleep, receive, call, enqueue }) {
    exactly<number>()(await step('sync', () => 1 + 1), true)
    exactly<{ topics: string[] }>()(await step('async', async () => ({ topics: ['a'] })), true)
    exactly<{ at: string }>()(await step('dates become text', () => ({ at: new Date() })), true)
    // @ts-expect-error A promise is no function
    await step('started already', Promise.resolve(1))

    await Promise.all([sleep('a duration', '1h'), sleep('an instant', new Date())])
    // @ts-expect-error A sleep has a name
    await sleep('1h')

    exactly<Message<unknown>>()(await receive('go'), true)
    exactly<Message<{ by: string }> | undefined>()(
      await receive<{ by: string }>(['yes', 'no'], { timeout: '1d' }),
      true,
    )

    exactly<number>()(await call('typed', count, 'text'), true)
    exactly<{ at: string }>()(await call('dated', dated), true)
    exactly<number>()(await call('transformed', parsed), true)
    exactly<unknown>()(await call('by name', 'count', 'text'), true)
    // @ts-expect-error A wrong input
    await call('wrong', count, 7)
    // @ts-expect-error A missing input
    await call('missing', count)
    // @ts-expect-error A job without an output has no result to use
    ;(await call('plain', plain)).length

    exactly<number | undefined>()((await dispatcher.waitForRun(await enqueue(count, 'text'))).result, true)
  },
})

exactly<number | undefined>()((await dispatcher.waitForRun(await count.enqueue('text'))).result, true)
exactly<number | undefined>()((await dispatcher.waitForRun(await dispatcher.enqueue(count, 'text'))).result, true)
exactly<number | undefined>()((await dispatcher.waitForRun(count.enqueue('text', { tx }))).result, true)
exactly<unknown>()((await dispatcher.waitForRun('from a URL')).result, true)
exactly<number | undefined>()((await dispatcher.waitForRun<number>('from a URL')).result, true)
exactly<'sent' | 'ended'>()((await dispatcher.send('id', 'go')).outcome, true)
exactly<'queued'>()(dispatcher.send('id', 'go', 1, { tx }).outcome, true)

// A typed id is still a string, and a job with a result is still a job.
export const id: string = await count.enqueue('text')
export const job: Job<string> = count
export const middleware: Middleware[] = [tracing(), { around: ({ job, headers }, next) => headers[job] ?? next() }]
export const failedJob = (error: unknown): string | false => error instanceof RunFailed && error.run.job
