import { pino } from 'pino'
import { describe, expect, test } from 'vitest'
import { SortedSet } from '../../../heart/queues/sorted-set.ts'
import type { SetHead } from '../../../heart/records/queue-state.ts'
import { LeasedRunCache } from '../../../heart/transaction/leased-run-cache.ts'
import { type Operation, perform } from '../../../heart/transaction/operation.ts'
import { UnitOfWork } from '../../../heart/transaction/unit-of-work.ts'
import { Chance } from '../../simulation/chance.ts'
import { times } from '../../support/scene.ts'
import { storeKinds } from '../../support/stores.ts'

/** Like the queues' items, these start with a digit. Their ends are what a database's collation would reorder. */
const ITEMS = times(8, (number) => ['', '/a', '/B', '/a-b', '/a_b', '/#1'].map((end) => `${number}${end}`)).flat()

/** A stored set, and the sorted array that it has to agree with. */
interface Pair {
  name: string
  head: SetHead
  model: string[]
}

/** Random changes and loads. Depending on the turn, the set mostly grows or is mostly taken from. */
function* exercise(records: UnitOfWork, pair: Pair, headSize: number, chance: Chance): Operation {
  const set = new SortedSet(records, pair.name, pair.head, headSize)
  const { model } = pair
  const growth = chance.pick([0.1, 0.5, 0.9])
  let latest = ITEMS[0]
  for (let steps = chance.between(0, 25); steps > 0; steps--) {
    if (chance.happens(0.15)) {
      const count = chance.between(1, chance.pick([2, 12, 60]))
      yield* set.load(count)
      expect(set.items.length).toBeGreaterThanOrEqual(Math.min(count, model.length))
    }
    const usual = chance.happens(growth) ? chance.pick(ITEMS) : chance.pick([model[0], chance.pick(model)])
    const item = (chance.happens(0.8) && usual) || latest
    latest = item
    if (model.includes(item)) set.remove(model.splice(model.indexOf(item), 1)[0])
    else {
      set.add(item)
      model.push(item)
      model.sort()
    }
    expect(set.items).toEqual(set.isLoaded ? model : model.slice(0, set.items.length))
  }
  pair.head = JSON.parse(JSON.stringify(set.save()))
  expect(pair.head.items.length).toBeLessThanOrEqual(headSize)
}

describe.each(storeKinds)('on $name', ({ name, create }) => {
  test('sets agree with sorted arrays through saves, loads and overflow, and leave no stray note', async () => {
    const store = await create()
    await store.open({ logger: pino({ level: 'silent' }), wake() {} })
    const chance = new Chance(1)
    // Each name begins like the one before, so a set that read too far would find its neighbour's items.
    const pairs: Pair[] = ['s', 's0', 's0.1'].map((name) => ({ name, head: { items: [] }, model: [] }))
    let mostOverflow = 0

    function* turn(records: UnitOfWork): Operation {
      for (const [index, pair] of pairs.entries()) yield* exercise(records, pair, [1, 4, 16][index], chance)
      const notes = yield* records.findRows('notes', { order: { column: 'id' } })
      const overflow = pairs.flatMap(({ name, head, model }) =>
        model.slice(head.items.length).map((item) => `item:${name}/${item}`),
      )
      expect(notes.map(({ id }) => id)).toEqual(overflow.sort())
      mostOverflow = Math.max(mostOverflow, overflow.length)
    }
    for (let turns = name === 'memory' ? 300 : 40; turns > 0; turns--)
      await store.transact('write', (transaction) => perform(turn(new UnitOfWork(transaction, new LeasedRunCache()))))

    expect(mostOverflow).toBeGreaterThan(20)
  })
})
