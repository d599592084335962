import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  keyNoteName,
  keyOf,
  nameOf,
  rankItem,
  runIdOf,
  runItem,
  timedItem,
  timeOf,
} from '../../../heart/queues/names.ts'
import { share } from '../../../heart/queues/share.ts'
import { idPart } from '../../../heart/transaction/notes.ts'
import { ODD_NAMES } from './odd-names.ts'

const seeded = { seed: 20270104, numRuns: 200 }
const byTenant = { per: { key: { scope: 'tenant' } } }

/** Whole numbers of every length up to `most`, with many ties. */
function upTo(most: number) {
  return fc.oneof(
    fc.constantFrom(0, 9, 10, most),
    fc.tuple(fc.nat(16), fc.maxSafeNat()).map(([digits, number]) => Math.min(most, number % 10 ** digits)),
  )
}

const time = upTo(4e15 - 1)
const serial = upTo(Number.MAX_SAFE_INTEGER)
const text = fc.oneof(fc.constantFrom(...ODD_NAMES), fc.string({ unit: 'binary', minLength: 1 }))
const key = text.map((userId) => keyOf({ userId, scope: {} }, undefined))

function inTextOrder<Item>(items: Item[], write: (item: Item) => string): Item[] {
  return items.toSorted((a, b) => Number(write(a) > write(b)) - Number(write(a) < write(b)))
}

test('runs sort by due time and then by creation, whatever their ids, which can be read back', () => {
  const runs = fc.uniqueArray(fc.record({ dueAt: time, serial, id: text }), { selector: (run) => run.serial })
  const itemOf = ({ dueAt, serial, id }) => runItem(dueAt, serial, id)
  fc.assert(
    fc.property(runs, (all) => {
      expect(inTextOrder(all, itemOf)).toEqual(all.toSorted((a, b) => a.dueAt - b.dueAt || a.serial - b.serial))
      expect(all.map(itemOf).map((item) => [timeOf(item), runIdOf(item)])).toEqual(
        all.map(({ dueAt, id }) => [dueAt, id]),
      )
    }),
    seeded,
  )
})

test('keys sort in the order in which `share` serves them, whatever their names, which can be read back', () => {
  const contender = fc.record({ running: upTo(1e6), served: serial, name: key })
  const itemOf = (who) => rankItem(who, who.name)
  fc.assert(
    fc.property(fc.uniqueArray(contender, { selector: ({ served }) => served }), (keys) => {
      const all = keys.map((who) => ({ ...who, priority: 0, room: 1 }))
      expect(inTextOrder(all, itemOf)).toEqual(share(all.length, all))
      expect(all.map(itemOf).map(nameOf)).toEqual(all.map(({ name }) => name))
    }),
    seeded,
  )
})

test('a timed key sorts before the bound for a time only if it is due earlier', () => {
  fc.assert(
    fc.property(time, time, key, (dueAt, bound, name) => {
      const item = timedItem(dueAt, name)
      expect([item < timedItem(bound, ''), timeOf(item), nameOf(item)]).toEqual([dueAt < bound, dueAt, name])
    }),
    seeded,
  )
})

test('any text becomes a short ASCII part of an id, without a separator', () => {
  fc.assert(
    fc.property(text, (name) => {
      expect(idPart(name)).toMatch(/^[!-.0-~]{1,64}$/)
    }),
    seeded,
  )
})

test('no two jobs, users or tenants share a note, not even one that is named after the hash of another', () => {
  const names = [...new Set([...ODD_NAMES, ...ODD_NAMES.map(idPart), '', '\ud800', '\ud801', '\0'])]
  const keys = [
    ...names.map((userId) => keyOf({ userId, scope: {} }, undefined)),
    ...names.map((tenant) => keyOf({ userId: 'ann', scope: { tenant } }, byTenant)),
    keyOf({ userId: 'ann', scope: {} }, byTenant),
  ]
  const notes = names.flatMap((job) => keys.map((name) => keyNoteName(job, name)))
  expect(new Set(notes).size).toBe(notes.length)
})

test.each(['tenant', 'constructor', '__proto__'])('runs that lack the scope key "%s" share one key', (scope) => {
  const runs = [
    { userId: 'ann', scope: {} },
    { userId: 'bob', scope: { region: 'eu' } },
  ]
  const keys = runs.map((run) => keyOf(run, { per: { key: { scope } } }))
  expect(keys).toEqual(['-', '-'])
})
