import { isUtf8 } from 'node:buffer'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { MAX_BATCH } from '../../../events/contract/limits.ts'
import { isCommand, protocol, ROLES } from '../../../events/contract/protocol.ts'
import { deepValue, hugeValue, mutated, pathsOf, unreadable } from './mutations.ts'
import { busesWith, expectCoded, Target } from './target.ts'
import { type Stage, validRequests } from './valid-requests.ts'

/** A valid request for every subject, with each role's commands as the items of its batches. */
function subjects(stage: Stage): [string, object[]][] {
  const singles = Object.entries(validRequests(stage))
  const batches = ROLES.map((role): [string, object[]] => [
    `${role}.batch`,
    singles
      .filter(([verb]) => isCommand(verb) && verb.startsWith(role))
      .map(([verb, [request]]) => ({ requests: [{ verb: verb.split('.')[1], ...request }] })),
  ])
  return [...singles, ...batches]
}

/** An export's records may come from a later release, so fields that are unknown in them are dropped, and not refused. */
const takesUnknownFields = (path: string[]) => path.includes('record') && /^(plan|budget)$/.test(path.at(-1))

function replacing(value: fc.Arbitrary<string>) {
  return (request: object) =>
    fc
      .record({
        path: fc.constantFrom(['requestId'], ...pathsOf(request).filter((path) => !takesUnknownFields(path))),
        json: value,
      })
      .map((mutation) => ({ about: `${mutation.path}: ${mutation.json.slice(0, 12)}…`, mutation }))
      .map(({ about, mutation }) => ({ [fc.toStringMethod]: () => about, body: mutated(request, mutation) }))
}

const kinds = busesWith('sqlite').flatMap((setting) => [
  {
    ...setting,
    kind: 'is no JSON object in UTF-8',
    numRuns: 25,
    bodies: (request: object) =>
      unreadable(JSON.stringify(request))
        // The embedded bus carries text, so only NATS can deliver bytes that are not UTF-8.
        .filter((body) => setting.bus === 'nats' || isUtf8(body))
        .map((body) => ({ body })),
  },
  { ...setting, kind: 'is nested too deeply', numRuns: 8, bodies: replacing(deepValue) },
  { ...setting, kind: 'has an oversized field', numRuns: 6, bodies: replacing(hugeValue) },
])

test.each(kinds)(
  'every subject refuses a body that $kind, and changes nothing, $bus',
  async ({ bus, store, bodies, numRuns }) => {
    const target = await Target.create({ bus, store })
    for (const [seed, [verb, requests]] of subjects(await target.stage()).entries()) {
      const property = fc.asyncProperty(fc.oneof(...requests.map(bodies)), async ({ body }) => {
        target.writes.length = 0
        const reply = await target.send(verb, body)
        expectCoded(reply.error ?? reply.replies?.[0]?.error)
        expect(target.writes).toEqual([])
      })
      await target.check(verb, property, { seed, numRuns })
    }
    await target.expectHealthy()
  },
)

test.each(busesWith('memory'))('an unknown verb is NOT_FOUND, as a subject and in a batch, $bus', async (setting) => {
  const target = await Target.create(setting)
  const verbs = fc.oneof(
    fc.constantFrom('__proto__', 'constructor', 'toString', 'batch.batch', 'schedule.now', 'Schedule', 'admin.status'),
    fc.constantFrom(...Object.keys(protocol).map((verb) => verb.split('.')[1])),
    fc.stringMatching(/^[\w$%'é-]{1,40}$/),
  )
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...ROLES), verbs, async (role, verb) => {
      const subject = `${role}.${verb}`
      fc.pre(!isCommand(subject))
      // On NATS, what follows a verb in a subject is a Heart's id, and no Heart has this one.
      if (setting.bus === 'nats' && verb.includes('.'))
        await expect(target.send(subject, '{}')).rejects.toThrow('no responders')
      else if (!Object.hasOwn(protocol, subject))
        expect((await target.send(subject, '{}')).error.code).toBe('NOT_FOUND')
      const { replies } = await target.send(`${role}.batch`, JSON.stringify({ requests: [{ verb }] }))
      expect(replies).toMatchObject([{ ok: false, error: { code: 'NOT_FOUND' } }])
    }),
    { seed: 1, numRuns: 200 },
  )
  await target.expectHealthy()
})

describe('a batch', () => {
  const schedule = (id: string) => ({ verb: 'schedule', id, job: 'work', userId: 'ann', after: '1h' })

  test.each(busesWith('sqlite'))(
    'applies its good requests, and refuses each bad one in its place, $bus',
    async (setting) => {
      const target = await Target.create(setting)
      let count = 0
      await fc.assert(
        fc.asyncProperty(fc.array(fc.option(fc.tuple(fc.jsonValue({ maxDepth: 2 })), { freq: 2 })), async (junk) => {
          const requests = junk.map((item) => (item ? item[0] : schedule(`good${count++}`)))
          const { replies } = await target.send('admin.batch', JSON.stringify({ requests }))
          expect(replies.map(({ outcome }) => outcome)).toEqual(junk.map((item) => (item ? undefined : 'scheduled')))
          for (const { error } of replies.filter(({ ok }) => !ok)) expectCoded(error)
        }),
        { seed: 1, numRuns: 50 },
      )
      expect((await target.ask('admin.listHeartbeats', { limit: 1000 })).heartbeats).toHaveLength(count)
    },
  )

  test.each(busesWith('memory'))('of too many requests is refused whole, $bus', async (setting) => {
    const target = await Target.create(setting)
    const requests = Array.from({ length: MAX_BATCH + 1 }, (_, index) => schedule(`h${index}`))
    expect((await target.send('admin.batch', JSON.stringify({ requests }))).error.code).toBe('LIMIT_EXCEEDED')
    expect((await target.ask('admin.listHeartbeats', {})).heartbeats).toEqual([])
  })
})
