import { expect, test } from 'vitest'
import { z } from 'zod'
import { families } from '../../../events/contract/events.ts'
import { protocol } from '../../../events/contract/protocol.ts'
import { tolerant } from '../../../events/contract/tolerant.ts'
import { heartOptions, START } from '../../compatibility/recording.ts'
import { replay } from '../../compatibility/replay.ts'
import { World } from '../../support/world.ts'

test('no reply or event is read with a closed list of values', () => {
  const read = [...Object.values(protocol).map(([, reply]) => reply), ...Object.values(families)]
  const hasEnum = (schema) =>
    JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })).includes('"enum"')

  expect(read.filter(hasEnum)).not.toEqual([])
  expect(read.map(tolerant).filter(hasEnum)).toEqual([])
})

test('a Heart sends no field that its schemas lack, since readers would pass it on to users', async () => {
  const world = await World.create({ bus: 'embedded', store: 'memory' }, { now: START })
  await world.heart(heartOptions)
  const { exchanges, events } = await replay(world, await world.dispatcher())

  for (const { verb, reply } of exchanges.filter(({ reply }) => reply.ok)) {
    const [, schema] = protocol[verb]
    expect(tolerant(schema).parse(reply), verb).toStrictEqual(schema.parse(reply))
  }
  for (const { log: _, ...event } of events) {
    const schema = Object.values(families).find((family) => family.safeParse(event).success)
    expect(tolerant(schema).parse(event)).toStrictEqual(schema.parse(event))
  }
})
