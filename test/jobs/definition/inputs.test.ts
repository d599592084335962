import { type } from 'arktype'
import * as v from 'valibot'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import * as mini from 'zod/mini'
import { z as zod3 } from 'zod3'
import { z as zod41 } from 'zod41'
import { defineJob } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { silent } from '../outbox/application.ts'

/** Spelled out, as another copy of the package has it. */
const RUNTIME = Symbol.for('heart-scheduler.job')

async function kitWith(...jobs) {
  const kit = await testHeart({ jobs, logger: silent })
  onTestFinished(kit.stop)
  return kit
}

const refusal = (message: RegExp) =>
  expect.objectContaining({ code: 'VALIDATION_FAILED', message: expect.stringMatching(message) })
const jobWith = (input) => defineJob({ name: 'order', input, run() {} })
const standard = (validate) => ({ '~standard': { version: 1, vendor: 'own', validate } })
const orderIn = (zod) =>
  zod.object({ count: zod.string().transform(Number), lines: zod.array(zod.object({ sku: zod.string() })) })

const zods = { 'zod 3': zod3, 'zod 4.1': zod41, 'this zod': z }
const orders = {
  'zod 3': orderIn(zod3),
  'zod 4.1': orderIn(zod41),
  'this zod': orderIn(z),
  'zod mini': mini.object({
    count: mini.pipe(mini.string(), mini.transform(Number)),
    lines: mini.array(mini.object({ sku: mini.string() })),
  }),
  valibot: v.object({ count: v.pipe(v.string(), v.transform(Number)), lines: v.array(v.object({ sku: v.string() })) }),
  arktype: type({ count: 'string.numeric.parse', lines: type({ sku: 'string' }).array() }),
  'only safeParse': { safeParse: (value) => orderIn(zod3).safeParse(value) },
}
const GOOD = { count: '2', lines: [{ sku: 'a' }] }
const BAD = { count: 2, lines: [{ sku: 'a' }, { sku: 7 }] }
const BOTH_FIELDS = /job "order".* count: .*; lines\.1\.sku: /

describe.each(Object.entries(orders))('a schema of %s', (_library, input) => {
  test('gives its output to `scope` and `run`', async () => {
    const seen = []
    const job = defineJob({
      name: 'order',
      input,
      scope: ({ count }) => ({ count: typeof count }),
      run: (context) => seen.push(context.input, context.scope),
    })
    const { runJobs } = await kitWith(job)

    await job.enqueue(GOOD)
    await runJobs()

    expect(seen).toEqual([{ ...GOOD, count: 2 }, { count: 'number' }])
  })

  test('is checked by the dispatcher, which names each bad field', async () => {
    const { dispatcher } = await kitWith(jobWith(input))

    await expect(dispatcher.enqueue('order', BAD)).rejects.toEqual(refusal(BOTH_FIELDS))
    await expect(dispatcher.scheduleHeartbeat({ id: 'a', job: 'order', input: BAD, after: 0 }, 'ann')).rejects.toEqual(
      refusal(BOTH_FIELDS),
    )
  })

  test('is checked by the worker, when the sender did not know it', async () => {
    const { dispatcher, runJobs } = await kitWith(jobWith(input))

    const id = await dispatcher.enqueue(jobWith(undefined), BAD)
    await runJobs()

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error: refusal(BOTH_FIELDS) })
  })

  test('can be applied by an earlier version of the package, which calls zod’s `safeParse`', () => {
    const parser = jobWith(input)[RUNTIME].input

    expect(parser.safeParse(GOOD)).toEqual({ success: true, data: { ...GOOD, count: 2 } })
    expect(parser.safeParse(BAD).error.issues.map(({ path }) => path)).toEqual([['count'], ['lines', 1, 'sku']])
  })
})

test('a job from an earlier version of the package, which holds its zod schema as it was given, is checked', async () => {
  const job = { name: 'order', [RUNTIME]: { ...jobWith(undefined)[RUNTIME], input: orders['zod 4.1'] } }
  const { dispatcher } = await kitWith(job)

  await expect(dispatcher.enqueue('order', BAD)).rejects.toEqual(refusal(BOTH_FIELDS))
})

describe('the declared JSON Schema', () => {
  const declared = (input) => jobWith(input)[RUNTIME].declaration.schema

  test.each(['zod 4.1', 'this zod', 'zod mini', 'arktype'])('describes what is given, with %s', (library) => {
    expect(declared(orders[library])).toMatchObject({
      required: ['count', 'lines'],
      properties: { count: { type: 'string' }, lines: { items: { required: ['sku'] } } },
    })
    expect(declared(orders[library])).not.toHaveProperty('x-optional')
  })

  test('says when the whole input is optional', () => {
    expect(declared(zod41.string().optional())).toMatchObject({ type: 'string', 'x-optional': true })
  })

  test('is left out where the library has none, or fails to make one', () => {
    const jsonSchema = { input: () => JSON.parse('') }
    const failing = { '~standard': { ...standard((value) => ({ value }))['~standard'], jsonSchema } }

    expect([orders['zod 3'], orders.valibot, failing].map(declared)).toEqual([undefined, undefined, undefined])
  })
})

describe.each(Object.entries(zods))('with %s', (_library, zod) => {
  test('a union is reported by its closest branch', async () => {
    const to = zod.union([
      zod.object({ street: zod.string(), city: zod.string() }),
      zod.object({ email: zod.string() }),
    ])
    const { dispatcher } = await kitWith(jobWith(zod.object({ to })))

    await expect(dispatcher.enqueue('order', { to: { email: 7 } })).rejects.toEqual(refusal(/it\. to\.email: [^;]*$/))
  })

  test('a check that throws is reported by its error, and is not taken for an asynchronous one', async () => {
    const { dispatcher } = await kitWith(jobWith(zod.any().transform((text) => new URL(text))))

    await expect(dispatcher.enqueue('order', 'x')).rejects.toEqual(refusal(/its input: Invalid URL/))
  })

  test('a check may start work that it does not wait for', async () => {
    const { dispatcher } = await kitWith(jobWith(zod.string().refine(() => Boolean(Promise.resolve()))))

    await expect(dispatcher.enqueue('order', 'x')).resolves.toBeTypeOf('string')
  })
})

// Vitest fails the run at any unhandled rejection, which `lookUp` would cause if its promise were dropped.
describe('an asynchronous schema', () => {
  const lookUp = async () => {
    await null
    throw new Error('The database is down')
  }

  test.each([
    ['valibot', v.objectAsync({ id: v.pipeAsync(v.string(), v.checkAsync(lookUp)) })],
    ['zod', z.preprocess(lookUp, z.string())],
    ['a library whose promise rejects', standard(lookUp)],
  ])('of %s is refused when its job is defined', (_library, input) => {
    expect(() => jobWith(input)).toThrow(refusal(/^Job "order" has an asynchronous `input` schema/))
  })

  test.each([
    ...Object.entries(zods).flatMap(([library, zod]) =>
      ['refine', 'superRefine', 'transform'].map((step) => [
        `${library}'s ${step}`,
        zod.object({ id: zod.string()[step](lookUp) }),
      ]),
    ),
    ["arktype's pipe", type({ id: 'string' }).pipe(lookUp)],
  ])('that waits in %s is refused at the first input that gets there', async (_step, input) => {
    const { dispatcher, runJobs } = await kitWith(jobWith(input))
    const asynchronous = refusal(/^Job "order" .*the schema is asynchronous/)

    await expect(dispatcher.enqueue('order', { id: 'a' })).rejects.toEqual(asynchronous)
    const id = await dispatcher.enqueue(jobWith(undefined), { id: 'a' })
    await runJobs()
    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'failed', error: asynchronous })
  })
})

test('a refusal that lists no issue is still a refusal', async () => {
  const { dispatcher } = await kitWith(jobWith(standard(() => ({ issues: [] }))))

  await expect(dispatcher.enqueue('order', 1)).rejects.toEqual(refusal(/no reason/))
})

test.each([null, 'string', { count: 'string' }, String])('%s is no schema', (input) => {
  expect(() => jobWith(input)).toThrow(refusal(/input: must be a Standard Schema/))
})

test.each([
  ['no schema', undefined],
  ['a schema that takes anything', v.any()],
])('an input that JSON would empty is refused by a job with %s', async (_kind, schema) => {
  const { dispatcher } = await kitWith(jobWith(schema))
  const input = { user: Promise.resolve('ann') }
  const named = refusal(/input\.user: holds a Promise/)

  await expect(dispatcher.enqueue('order', input)).rejects.toEqual(named)
  await expect(dispatcher.scheduleHeartbeat({ id: 'a', job: 'order', input, after: 0 }, 'ann')).rejects.toEqual(named)
})
