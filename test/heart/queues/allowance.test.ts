import { describe, expect, test } from 'vitest'
import { Allowance, type Limits } from '../../../heart/queues/allowance.ts'
import type { Usage } from '../../../heart/records/queue-state.ts'
import { Chance } from '../../simulation/chance.ts'
import { times } from '../../support/scene.ts'
import { mostInAnyStretch } from './stretches.ts'

const START = Date.UTC(2027, 0, 4)
const HOUR = 3_600_000

/** A job or key whose usage is stored as JSON between turns. `at` takes the ms since the start. */
function limitedBy(limits: Limits, initial: Partial<Usage> = {}) {
  let usage: Usage = { running: 0, served: 0, ...initial }
  return {
    at(elapsed: number, changed = limits): Allowance {
      usage = JSON.parse(JSON.stringify(usage))
      return new Allowance(usage, changed, START + elapsed)
    },
    storedBytes: () => JSON.stringify(usage).length,
  }
}

/** Starts up to `wanted` runs, and returns how many that were. */
function take(allowance: Allowance, wanted: number): number {
  const count = Math.min(wanted, allowance.room)
  for (let run = 0; run < count; run++) allowance.countStart()
  return count
}

/** Demand of up to three times the rate, which comes a few runs at a time, with an occasional lull. */
function* demand(chance: Chance, { limit, every }) {
  const gap = Math.ceil((2 * every) / limit)
  for (let now = 0; now < 4 * every; now += chance.between(0, chance.happens(0.5 / limit) ? every : gap))
    yield { now, wanted: chance.between(1, 5) }
}

// A limit of 400 needs more entries than a log keeps, so that some are merged.
describe.each([
  { limit: 1, every: 1000 },
  { limit: 7, every: 100 },
  { limit: 60, every: 60_000 },
  { limit: 400, every: 60_000 },
])('a rate of $limit in $every ms', (rate) => {
  const seeds = times(Math.min(20, 800 / rate.limit), (index) => index + 1)

  test('is reached, and never exceeded in any stretch', () => {
    const busiest = seeds.map((seed) => {
      const key = limitedBy({ rate })
      const starts: number[] = []
      for (const { now, wanted } of demand(new Chance(seed), rate))
        starts.push(...times(take(key.at(now), wanted), () => now))
      return mostInAnyStretch(starts, rate.every)
    })
    expect(Math.max(...busiest)).toBe(rate.limit)
  })

  test('holds for the moments at which handlers start, however unevenly those follow their leases', () => {
    for (const seed of seeds) {
      const chance = new Chance(seed)
      const key = limitedBy({ rate })
      const starts: number[] = []
      const unconfirmed: { leasedAt: number; confirmedAt: number }[] = []
      for (const { now, wanted } of demand(chance, rate)) {
        unconfirmed.sort((a, b) => a.confirmedAt - b.confirmedAt)
        while (unconfirmed[0]?.confirmedAt <= now) {
          const { leasedAt, confirmedAt } = unconfirmed.shift()
          key.at(confirmedAt).confirmStart(START + leasedAt)
        }
        for (let left = take(key.at(now), wanted); left > 0; left--) {
          const delay = chance.between(0, chance.pick([2, rate.every - 1]))
          starts.push(now + chance.between(0, delay))
          unconfirmed.push({ leasedAt: now, confirmedAt: now + delay })
        }
      }
      expect(mostInAnyStretch(starts, rate.every), `seed ${seed}`).toBeLessThanOrEqual(rate.limit)
    }
  })

  test('has room again at the very time that it names', () => {
    const key = limitedBy({ rate })
    let refusals = 0
    let free = 0
    for (const { now, wanted } of demand(new Chance(1), rate)) {
      if (now < free || take(key.at(now), wanted) === wanted) continue
      const { reason, until } = key.at(now).obstacle
      free = until - START
      refusals++
      expect([reason, key.at(free - 1).room, key.at(free).room > 0]).toEqual(['rate', 0, true])
    }
    expect(refusals).toBeGreaterThan(0)
  })
})

test.each([
  { limit: 100, every: 1000 },
  { limit: 1000, every: 60_000 },
])('a backlog gets at least 97 in 100 of a rate of $limit in $every ms, and its log stays small', (rate) => {
  const chance = new Chance(1)
  const key = limitedBy({ rate })
  // Runs trickle in at first, so that no two starts share an entry.
  for (let run = 0; run < rate.limit; run++) take(key.at((run * rate.every) / rate.limit), 1)
  let started = 0
  for (let now = rate.every; now < 11 * rate.every; ) {
    started += take(key.at(now), Number.POSITIVE_INFINITY)
    expect(key.storedBytes()).toBeLessThan(4096)
    now = key.at(now).startTime(0) - START + chance.between(0, 3)
  }
  expect(started).toBeGreaterThanOrEqual(0.97 * 10 * rate.limit)
})

describe('a rate of 2 a second', () => {
  const rate = { limit: 2, every: 1000 }

  test('does not count a confirmed start twice', () => {
    const key = limitedBy({ rate })
    take(key.at(0), 1)
    key.at(300).confirmStart(START)
    expect([300, 1299, 1300].map((now) => key.at(now).room)).toEqual([1, 1, 2])
  })

  test('counts a start that is confirmed after its lease has ceased to count, besides the later ones', () => {
    const key = limitedBy({ rate })
    take(key.at(0), 1)
    take(key.at(1100), 1)
    key.at(1500).confirmStart(START)
    expect([1500, 2100, 2500].map((now) => key.at(now).room)).toEqual([0, 1, 2])
  })

  test('spaces out the starts that follow two which were confirmed together', () => {
    const key = limitedBy({ rate })
    take(key.at(0), 2)
    for (let run = 0; run < 2; run++) key.at(10).confirmStart(START)
    expect([1009, 1010, 1409, 1410].map((now) => key.at(now).room)).toEqual([0, 1, 1, 2])
  })

  test('counts the starts of a Heart whose clock is a little ahead', () => {
    const key = limitedBy({ rate })
    take(key.at(500), 2)
    expect([0, 1499, 1500].map((now) => key.at(now).room)).toEqual([0, 0, 2])
  })

  test('waits a second, and not an hour, after the clock is set back by an hour', () => {
    const key = limitedBy({ rate })
    take(key.at(HOUR), 2)
    expect([0, 999, 1000].map((now) => key.at(now).room)).toEqual([0, 0, 2])
  })

  test('counts earlier starts against a changed limit', () => {
    const key = limitedBy({ rate })
    take(key.at(0), 1)
    take(key.at(400), 1)
    expect(key.at(500, { rate: { ...rate, limit: 5 } }).room).toBe(3)
    expect(key.at(500, { rate: { ...rate, limit: 1 } }).obstacle).toEqual({ reason: 'rate', until: START + 1400 })
    expect(key.at(500, {}).room).toBe(Number.POSITIVE_INFINITY)
  })
})

test('the room is the least that any limit leaves, and never below zero', () => {
  const roomWith = (running: number) =>
    limitedBy({ concurrency: 5, rate: { limit: 3, every: '1s' } }, { running }).at(0).room
  expect([0, 2, 4, 5, 9].map(roomWith)).toEqual([3, 3, 1, 0, 0])
})

test('a hold is lengthened, but never shortened', () => {
  const key = limitedBy({})
  for (const until of [1000, 3000, 2000, -5]) key.at(0).hold(START + until)
  expect(key.at(2999).obstacle).toEqual({ reason: 'hold', until: START + 3000 })
  expect(key.at(3000).obstacle).toBeUndefined()
})
