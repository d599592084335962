import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { protocol, type Verb } from '../../../events/contract/protocol.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { mutated, mutationOf, pathsOf } from './mutations.ts'
import { busesWith, expectCoded, Target } from './target.ts'
import { BLANK_STAGE, validRequests } from './valid-requests.ts'

const verbs = Object.keys(protocol) as Verb[]

test.each(busesWith('memory'))('the requests that are mutated are valid as they stand, $bus', async (setting) => {
  const target = await Target.create(setting)
  for (const verb of verbs) {
    for (const index of validRequests(BLANK_STAGE)[verb].keys()) {
      const answer = await target.ask(verb, validRequests(await target.stage())[verb][index])
      expect(answer.refusal, verb).toBeUndefined()
    }
  }
})

/** Each group has a Heart of its own, so that what wedges one is easier to find. */
const groups = {
  imports: /import/,
  'requests for work': /schedule|enqueue|relay/,
  'other requests': /^(?!.*(import|schedule|enqueue|relay))/,
}

describe.each([
  { bus: 'embedded', store: 'memory', casesPerField: 1 },
  ...onlyInFullSuite(
    { bus: 'nats', store: 'sqlite', casesPerField: 2 },
    { bus: 'nats', store: 'postgres', casesPerField: 1 },
  ),
] as const)('on $bus and $store', ({ casesPerField, ...setting }) => {
  test.each(Object.keys(groups))('mutated %s are refused whole, or accepted and harmless', async (group) => {
    const target = await Target.create(setting)
    let stage = await target.stage()
    const outcomes = new Set()
    let count = 0

    for (const verb of verbs.filter((one) => groups[group].test(one))) {
      const samples = validRequests(BLANK_STAGE)[verb]
      const cases = fc.oneof(...samples.map((sample, index) => fc.tuple(fc.constant(index), mutationOf(sample))))
      const property = fc.asyncProperty(cases, async ([index, mutation]) => {
        const body = mutated(validRequests(stage)[verb][index], mutation)
        target.writes.length = 0
        const sending = target.send(verb, body)
        const waits = mutation.path[0] === 'wait' && Number(mutation.json) > 0 && Number(mutation.json) <= 5000
        const reply = await (waits ? target.world.finish(sending) : sending)
        const refusal = reply.error ?? reply.refusal
        outcomes.add(refusal?.code ?? 'accepted')
        if (refusal) expectCoded(refusal)
        else protocol[verb][1].parse(reply)
        if (refusal && !waits) expect(target.writes).toEqual([])
        // An id is given anew, but what a request acts on has to be made again.
        else if (/cancel|retry|discard|forget|remove|settle|retire|spend/.test(verb)) stage = await target.stage()
        else await target.world.settle()
        stage = { ...stage, prefix: `case${count++}`, poll: stage.poll + 1 }
      })
      const numRuns = (samples.flatMap(pathsOf).length + 3) * casesPerField * Number(process.env.MORE ?? 1)
      await target.check(verb, property, { seed: verbs.indexOf(verb) + casesPerField, numRuns })
    }

    expect([...outcomes]).toEqual(expect.arrayContaining(['accepted', 'VALIDATION_FAILED']))
    await target.expectHealthy()
  })
})
