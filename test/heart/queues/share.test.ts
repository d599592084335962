import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type Contender, share } from '../../../heart/queues/share.ts'

const seeded = { seed: 20270104, numRuns: 500 }

/** The rule as it is worded: each slot in turn goes to the best of those that can still use one. */
function oneSlotAtATime(slots: number, contenders: Contender[]): Contender[] {
  const states = contenders.map((who) => ({ ...who, who }))
  let turn = Math.max(0, ...contenders.map(({ served }) => served))
  const picks: Contender[] = []
  while (picks.length < slots) {
    const [best] = states
      .filter(({ room }) => room > 0)
      .sort((a, b) => b.priority - a.priority || a.running - b.running || a.served - b.served)
    if (!best) break
    Object.assign(best, { running: best.running + 1, room: best.room - 1, served: ++turn })
    picks.push(best.who)
  }
  return picks
}

/** The ranges are narrow, so that ties are common. */
function contendersWith(room: fc.Arbitrary<number>) {
  const contender = fc.record({
    priority: fc.constantFrom(-100, 0, 0, 0, 1, 100),
    running: fc.nat(5),
    served: fc.nat(1000),
    room,
  })
  return fc.uniqueArray(contender, { selector: ({ served }) => served, maxLength: 12, size: 'max' })
}

const contenders = contendersWith(fc.oneof(fc.nat(6), fc.constant(Number.POSITIVE_INFINITY)))

test('sharing many slots at once gives what sharing them one at a time does', () => {
  fc.assert(
    fc.property(fc.nat(60), contenders, (slots, all) => {
      expect(share(slots, all)).toEqual(oneSlotAtATime(slots, all))
    }),
    seeded,
  )
})

test('when there is room for all, each gets all that it can use', () => {
  fc.assert(
    fc.property(contendersWith(fc.nat(6)), fc.nat(3), (all, spare) => {
      const wanted = all.map(({ room }) => room)
      const picks = share(spare + wanted.reduce((sum, room) => sum + room, 0), all)
      expect(all.map((who) => picks.filter((pick) => pick === who).length)).toEqual(wanted)
    }),
    seeded,
  )
})

test('the order in which contenders are listed does not matter, and they are not changed', () => {
  fc.assert(
    fc.property(fc.nat(60), contenders, (slots, all) => {
      const frozen = all.map((who) => Object.freeze({ ...who }))
      expect(share(slots, Object.freeze(frozen.toReversed()))).toEqual(share(slots, frozen))
    }),
    seeded,
  )
})
